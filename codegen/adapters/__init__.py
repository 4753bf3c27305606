"""A generated module as an op of PyTorch or JAX, on the CPU. Neither is imported before its use."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from .calls import Wrapped

__all__ = ["to_jax", "to_torch"]


def _require(package: str) -> None:
    if not find_spec(package):
        message = f"to_{package} needs the package {package}; run `pip install {package}`"
        raise ModuleNotFoundError(message, name=package)


def to_torch(module: Any) -> Callable[..., Any]:
    """The module's `forward` on tensors, which autograd differentiates with the module."""
    _require("torch")
    from .torch_op import as_op

    return as_op(Wrapped(module))


def to_jax(module: Any) -> Callable[..., Any]:
    """The module's `forward` on JAX's arrays, for `grad`, `jvp`, `jit` and `vmap`."""
    _require("jax")
    from .jax_op import apply

    return Wrapped(module).as_function(apply)
