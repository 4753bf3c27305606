"""Each library's way to the output and every gradient, with all that can be prepared done."""

import importlib
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .measuring import Run
from .rows import Array, Workload

# A "native" peer keeps to its own arrays, and so converts nothing.
PEERS = ("PyTorch", "JAX", "autograd", "PyTorch, native", "JAX, native")


def tune_peers(large: bool) -> None:
    """Change the two settings that make the peers faster here. JAX reads its own once."""
    # PyTorch searches for a contraction order on every call, which pays on large inputs only.
    importlib.import_module("torch").backends.opt_einsum.enabled = large
    # Asynchronous dispatch is a hand-over between threads.
    importlib.import_module("jax").config.update("jax_cpu_enable_async_dispatch", False)


def _cotangent(row: Workload) -> Array:
    out = np.asarray(row.vjp(*row.inputs, *row.data or [])[0])
    drawn = np.random.default_rng(1).standard_normal(out.shape).astype(out.dtype)
    return drawn if row.data is None else np.ones_like(out)


def our_run(row: Workload) -> Run:
    if row.data is None:
        return _vjpgen(row.vjp, row.inputs, _cotangent(row))
    return partial(row.vjp, *row.inputs, *row.data)


def contenders(row: Workload) -> dict[str, Run]:
    """vjpgen, then each peer that can run this row."""
    data, g, runs = row.data or [], _cotangent(row), {"vjpgen": our_run(row)}
    if row.torch:
        runs["PyTorch"], runs["PyTorch, native"] = _torch(row.torch, row.inputs, data, g)
    runs["JAX"], runs["JAX, native"] = _jax(row.jax, row.inputs, data, g)
    if row.autograd:
        runs["autograd"] = _autograd(row.autograd, row.inputs, data, g)
    return runs


def _vjpgen(vjp: Callable[..., Any], inputs: Sequence[Array], g: Array) -> Run:
    def run() -> tuple[Any, Any]:
        out, pullback = vjp(*inputs)
        return out, pullback(g)

    return run


def _torch(
    function: Callable[..., Any], inputs: Sequence[Array], data: Sequence[Array], g: Array
) -> tuple[Run, Run]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", 1)))
    leaves = [torch.tensor(x, requires_grad=True) for x in inputs]
    constants = [torch.tensor(x) for x in data]
    cotangent, grad, from_numpy = torch.tensor(g), torch.autograd.grad, torch.from_numpy

    def on_numpy() -> tuple[Any, Any]:
        views = [from_numpy(x).requires_grad_() for x in inputs]
        out = function(*views, *map(from_numpy, data))
        gradients = grad(out, views, from_numpy(g))
        return out.detach().numpy(), [x.numpy() for x in gradients]

    def native() -> tuple[Any, Any]:
        out = function(*leaves, *constants)
        return out, grad(out, leaves, cotangent)

    return on_numpy, native


def _jax(
    function: Callable[..., Any], inputs: Sequence[Array], data: Sequence[Array], g: Array
) -> tuple[Run, Run]:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)

    def both(g: Any, *arrays: Any) -> tuple[Any, Any]:
        given, constants = arrays[: len(inputs)], arrays[len(inputs) :]
        out, pullback = jax.vjp(lambda *moved: function(*moved, *constants), *given)
        return out, pullback(g)

    compiled = jax.jit(both)
    arrays = [_aligned(x) for x in (g, *inputs, *data)]
    placed = jax.device_put(arrays)

    def on_numpy() -> tuple[Any, Any]:
        out, gradients = compiled(*arrays)
        return np.asarray(out), tuple(map(np.asarray, gradients))

    def native() -> tuple[Any, Any]:
        out, gradients = compiled(*placed)
        return out.block_until_ready(), gradients  # one computation makes them all

    return on_numpy, native


def _aligned(x: Array) -> Array:
    """A copy on a 64-byte boundary, which JAX can read without copying it again."""
    spare = np.empty(x.nbytes + 64, np.uint8)
    start = -spare.ctypes.data % 64
    aligned = spare[start : start + x.nbytes].view(x.dtype).reshape(x.shape)
    aligned[...] = x
    return aligned


def _autograd(
    function: Callable[..., Any], inputs: Sequence[Array], data: Sequence[Array], g: Array
) -> Run:
    vjp = importlib.import_module("autograd").make_vjp(function, tuple(range(len(inputs))))

    def run() -> tuple[Any, Any]:
        pullback, out = vjp(*inputs, *data)
        return out, pullback(g)

    return run
