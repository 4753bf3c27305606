"""The rows of neural-network layers, each as a user of each library would write it."""

import importlib
import math
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .rows import Maker, Workload


def row_wise(make: Maker) -> Iterator[Workload]:
    torch, jax, anp = make.torch, make.jax, make.anp
    shape = (2048 * make.rows, 1024) if make.large else (8, 16)
    row = shape[1:]

    def multiply(x: Any, w: Any) -> Any:
        return x * w

    def softmax(x: Any, axis: int) -> Any:
        # The shift changes nothing, so it need not be differentiated.
        values = importlib.import_module("autograd.tracer").getval(x)
        weights = anp.exp(x - values.max(axis, keepdims=True))
        return weights / anp.sum(weights, axis, keepdims=True)

    def layer_norm(xp: ModuleType, x: Any, weight: Any, bias: Any) -> Any:
        centred = x - xp.mean(x, axis=-1, keepdims=True)
        variance = xp.mean(centred * centred, axis=-1, keepdims=True)
        return centred * (1 / xp.sqrt(variance + 1e-5)) * weight + bias

    yield Workload(
        "tanh", make.normal(shape), make.vjp_of("tanh"), torch.tanh, jax.numpy.tanh, anp.tanh
    )
    gelu = make.vjp_of("gelu")
    yield Workload(
        "gelu, tanh form",
        make.normal(shape),
        lambda x: gelu(x, "tanh"),
        partial(torch.nn.functional.gelu, approximate="tanh"),
        jax.nn.gelu,
        lambda x: 0.5 * x * (1 + anp.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x * x * x))),
    )
    yield Workload(
        "multiply by a row",
        make.normal(shape, row),
        make.vjp_of("multiply"),
        multiply,
        multiply,
        multiply,
    )
    yield Workload(
        "softmax",
        make.normal(shape),
        make.vjp_of("softmax", -1),
        lambda x: torch.softmax(x, -1),
        jax.nn.softmax,
        partial(softmax, axis=-1),
    )
    ours = make.vjp_of("layer_norm")
    yield Workload(
        "layer_norm",
        make.normal(shape, row, row),
        lambda x, weight, bias: ours(x, row, weight, bias),
        lambda x, weight, bias: torch.nn.functional.layer_norm(x, row, weight, bias),
        partial(layer_norm, jax.numpy),
        partial(layer_norm, anp),
    )
    yield _cross_entropy(make, shape)
    split = (32 * make.rows, 16, 4096) if make.large else (2, 3, 16)
    flat = split[0], split[1] * split[2]
    yield Workload(
        f"softmax2d, {split[1]} channels",
        make.normal(flat),
        make.vjp_of("softmax2d", split[1]),
        lambda x: torch.softmax(x.view(split), 1).view(flat),
        lambda x: jax.nn.softmax(x.reshape(split), 1).reshape(flat),
        lambda x: softmax(x.reshape(split), 1).reshape(flat),
    )


def _cross_entropy(make: Maker, shape: tuple[int, int]) -> Workload:
    labels, rows = make.rng.integers(shape[1], size=shape[0]), np.arange(shape[0])
    ours, targets = make.vjp_of("cross_entropy"), make.torch.from_numpy(labels)
    logsumexp = importlib.import_module("autograd.scipy.special").logsumexp
    return Workload(
        "cross_entropy",
        make.normal(shape),
        lambda x: ours(x, labels),
        lambda x: make.torch.nn.functional.cross_entropy(x, targets),
        lambda x: -make.jax.nn.log_softmax(x)[rows, labels].mean(),
        lambda x: make.anp.mean(logsumexp(x, axis=1) - x[rows, labels]),
    )


def windows(make: Maker) -> Iterator[Workload]:
    functional, lax, anp = make.torch.nn.functional, make.jax.lax, make.anp
    n, channels, filters, side = (16, 32, 32, 32) if make.large else (2, 3, 4, 8)
    conv2d, max_pool2d = make.vjp_of("conv2d"), make.vjp_of("max_pool2d")

    def unfolded(x: Any, weight: Any) -> Any:
        """autograd's own convolution never calls BLAS."""
        padded = anp.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)), "constant")
        shifts = [padded[..., i : i + side, j : j + side] for i in range(3) for j in range(3)]
        columns = anp.reshape(anp.stack(shifts, axis=2), (n, -1, side * side))
        return anp.reshape(anp.reshape(weight, (filters, -1)) @ columns, (n, filters, side, side))

    yield Workload(
        "conv2d 3x3, padding 1",
        make.normal((n, channels, side, side), (filters, channels, 3, 3)),
        lambda x, weight: conv2d(x, weight, padding=1),
        partial(functional.conv2d, padding=1),
        lambda x, weight: lax.conv(x, weight, (1, 1), "SAME"),
        unfolded,
    )
    shape = (16, 32, 64, 64) if make.large else (2, 3, 8, 8)
    half, step = shape[-1] // 2, (1, 1, 2, 2)
    yield Workload(
        "max_pool2d 2x2",
        make.normal(shape),
        lambda x: max_pool2d(x, 2),
        lambda x: functional.max_pool2d(x, 2),
        lambda x: lax.reduce_window(x, -np.inf, lax.max, step, step, "VALID"),
        lambda x: anp.max(anp.reshape(x, (*shape[:2], half, 2, half, 2)), axis=(3, 5)),
    )


def look_ups(make: Maker) -> Iterator[Workload]:
    count, width, wanted = (5000, 128, 16384) if make.large else (10, 8, 16)
    rows, ours = make.rng.integers(count, size=wanted), make.vjp_of("embedding")
    indices = make.torch.from_numpy(rows)
    yield Workload(
        f"embedding, {wanted} look-ups",
        make.normal((count, width)),
        lambda table: ours(rows, table),
        lambda table: make.torch.nn.functional.embedding(indices, table),
        lambda table: table[rows],
        lambda table: table[rows],
    )
