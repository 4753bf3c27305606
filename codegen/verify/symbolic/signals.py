"""The primitives of the transforms, scans, sorts and filters, in one table."""

from collections.abc import Callable
from typing import Any

from . import fourier, kernels
from .tensors import as_tensor

_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "resized": kernels.resized,
}


def _taking_array(meaning: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *rest: meaning(as_tensor(x), *rest)


MEANINGS = {**fourier.MEANINGS, **{name: _taking_array(x) for name, x in _ON_ARRAYS.items()}}
