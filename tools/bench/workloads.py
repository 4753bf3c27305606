"""The rows of the benchmark, each written as a user of each library would write it."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vjpgen

from . import objectives

Array = NDArray[Any]
Function = Callable[..., Any]


@dataclass(frozen=True)
class Workload:
    """`vjp` is the generated module's; the peers' functions give the output alone.

    A whole function has `data`, which follows its inputs, and `value_and_grad` in place of `vjp`.
    """

    name: str
    inputs: list[Array]
    vjp: Function
    torch: Function | None
    jax: Function
    autograd: Function | None
    data: list[Array] | None = None


def _vjp(op: str, param: int | None = None) -> Function:
    vjp: Function = importlib.import_module(f"vjpgen.generated.{op}").vjp
    return vjp if param is None else lambda x: vjp(x, param)


def _solver(op: str) -> Function:
    vjp = _vjp(op)
    return lambda a, b: vjp(a, b, lower=True)


class _Rows:
    def __init__(self, large: bool) -> None:
        self.large = large
        self.dtype = np.float32 if large else np.float64
        self.rng = np.random.default_rng(0)
        self.torch, self.jax = map(importlib.import_module, ("torch", "jax"))
        self.anp = importlib.import_module("autograd.numpy")

    def normal(self, *shapes: tuple[int, ...]) -> list[Array]:
        return [self.rng.standard_normal(shape).astype(self.dtype) for shape in shapes]

    def networks(self) -> Iterator[Workload]:
        torch, jax, anp = self.torch, self.jax, self.anp
        shape = (2048, 1024) if self.large else (8, 16)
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
            "tanh", self.normal(shape), _vjp("tanh"), torch.tanh, jax.numpy.tanh, anp.tanh
        )
        yield Workload(
            "multiply by a row",
            self.normal(shape, row),
            _vjp("multiply"),
            multiply,
            multiply,
            multiply,
        )
        yield Workload(
            "softmax",
            self.normal(shape),
            _vjp("softmax", -1),
            lambda x: torch.softmax(x, -1),
            jax.nn.softmax,
            partial(softmax, axis=-1),
        )
        ours = _vjp("layer_norm")
        yield Workload(
            "layer_norm",
            self.normal(shape, row, row),
            lambda x, weight, bias: ours(x, row, weight, bias),
            lambda x, weight, bias: torch.nn.functional.layer_norm(x, row, weight, bias),
            partial(layer_norm, jax.numpy),
            partial(layer_norm, anp),
        )
        split = (32, 16, 4096) if self.large else (2, 3, 16)
        flat = split[0], split[1] * split[2]
        yield Workload(
            f"softmax2d, {split[1]} channels",
            self.normal(flat),
            _vjp("softmax2d", split[1]),
            lambda x: torch.softmax(x.view(split), 1).view(flat),
            lambda x: jax.nn.softmax(x.reshape(split), 1).reshape(flat),
            lambda x: softmax(x.reshape(split), 1).reshape(flat),
        )

    def einsums(self) -> Iterator[Workload]:
        anp = self.anp
        n, rank = (512, 32) if self.large else (8, 4)
        heads = (4, 8, 128, 64) if self.large else (2, 2, 4, 8)
        a, b, c, d = (128, 64, 128, 128) if self.large else (4, 3, 5, 6)
        # autograd's einsum never calls BLAS, so it gets the products written out.
        equations: list[tuple[str, list[Array], Function]] = [
            ("ij,jk->ik", self.normal((n, n), (n, n)), anp.matmul),
            ("bhqd,bhkd->bhqk", self.normal(heads, heads), lambda q, k: q @ anp.swapaxes(k, 2, 3)),
            (
                "ij,jk,kl->il",
                self.normal((n, rank), (rank, n), (n, n)),
                lambda u, v, w: u @ (v @ w),
            ),
            ("abc,cd->ad", self.normal((a, b, c), (c, d)), lambda x, w: anp.sum(x, 1) @ w),
        ]
        for equation, inputs, written_out in equations:
            yield Workload(
                f"einsum `{equation}`",
                inputs,
                partial(_vjp("einsum"), equation),
                partial(self.torch.einsum, equation),
                partial(self.jax.numpy.einsum, equation),
                written_out,
            )

    def solves(self) -> Iterator[Workload]:
        single, batched = ((1024, 64), (1024, 16, 4)) if self.large else ((8, 2), (4, 4, 2))
        autograd = importlib.import_module("autograd.scipy.linalg")
        for name, shape in [("solve_triangular", single), ("solve_triangular, batched", batched)]:
            size = shape[-2]
            a, b = self.normal((*shape[:-1], size), shape)
            yield Workload(
                name,
                [np.tril(a / size + 2 * np.eye(size)).astype(self.dtype), b],
                _solver("solve_triangular"),
                partial(self.torch.linalg.solve_triangular, upper=False),
                partial(self.jax.scipy.linalg.solve_triangular, lower=True),
                partial(autograd.solve_triangular, lower=True) if shape is single else None,
            )
        size, bands, sides = (2048, 4, 4) if self.large else (16, 3, 2)
        ab, b = self.normal((bands, size), (size, sides))
        ab /= 4 * bands
        ab[0] += 2
        yield Workload(
            "solve_banded_triangular",
            [ab, b],
            _solver("solve_banded_triangular"),
            None,
            self.substitute,
            None,
        )

    def functions(self) -> Iterator[Workload]:
        torch, jax, anp = self.torch, self.jax, self.anp
        batch, features, hidden, classes = (512, 784, 512, 10) if self.large else (16, 8, 16, 4)
        weights = self.normal((features, hidden), (hidden,), (hidden, classes), (classes,))
        targets = np.eye(classes, dtype=self.dtype)[self.rng.integers(classes, size=batch)]
        logsumexp = importlib.import_module("autograd.scipy.special").logsumexp

        def mlp(relu: Function, log_softmax: Function) -> Function:
            return lambda W1, b1, W2, b2, X, targets: (
                -(targets * log_softmax(relu(X @ W1 + b1) @ W2 + b2)).sum() / len(X)
            )

        yield Workload(
            "two-layer MLP loss",
            [x / len(x) ** 0.5 for x in weights],
            vjpgen.compile(objectives.mlp, ("W1", "b1", "W2", "b2")).value_and_grad,
            mlp(torch.relu, partial(torch.log_softmax, dim=1)),
            mlp(jax.nn.relu, jax.nn.log_softmax),
            mlp(partial(anp.maximum, 0), lambda x: x - logsumexp(x, axis=1, keepdims=True)),
            [*self.normal((batch, features)), targets],
        )
        count, size = (20_000, 100) if self.large else (100, 10)
        w, X, y = self.normal((size,), (count, size), (count,))
        yield Workload(
            "logistic loss",
            [w / size**0.5],
            vjpgen.compile(objectives.logistic).value_and_grad,
            lambda w, X, y: torch.nn.functional.softplus(-y * (X @ w)).mean(),
            lambda w, X, y: jax.numpy.logaddexp(0, -y * (X @ w)).mean(),
            lambda w, X, y: anp.mean(anp.logaddexp(0, -y * (X @ w))),
            [X, np.sign(y)],
        )
        rosenbrock = objectives.rosenbrock
        yield Workload(
            "Rosenbrock",
            self.normal((1_000_000 if self.large else 10,)),
            vjpgen.compile(rosenbrock).value_and_grad,
            rosenbrock,
            rosenbrock,
            rosenbrock,
            [],
        )

    def substitute(self, ab: Any, b: Any) -> Any:
        """JAX has no banded solver; this is forward substitution as a compiled loop."""
        jnp = self.jax.numpy
        bands, size = ab.shape
        rows = jnp.stack([jnp.pad(ab[k, : size - k], (k, 0)) for k in range(bands)], axis=1)

        def step(recent: Any, given: tuple[Any, Any]) -> tuple[Any, Any]:
            row, right = given
            x = (right - jnp.sum(row[1:, None] * recent, axis=0)) / row[0]
            return jnp.concatenate([x[None], recent[:-1]]), x

        return self.jax.lax.scan(step, jnp.zeros((bands - 1, b.shape[1]), b.dtype), (rows, b))[1]


def workloads(large: bool) -> list[Workload]:
    """Large inputs are float32, and small ones float64."""
    rows = _Rows(large)
    return [*rows.networks(), *rows.einsums(), *rows.solves(), *rows.functions()]
