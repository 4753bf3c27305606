"""The primitives of the transforms, scans, sorts and filters, in one table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import fourier, kernels, scans, sorting
from .tensors import as_tensor

_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "resized": kernels.resized,
    "cumprod": scans.cumprod,
    "product_before": scans.product_before,
    "carried_sum": scans.carried_sum,
    "sort": sorting.sort,
    "sort_by": sorting.sort_by,
    "unsort_by": partial(sorting.sort_by, back=True),
    "middle_entry": sorting.middle,
}


def _taking_array(meaning: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *rest: meaning(as_tensor(x), *rest)


MEANINGS = {**fourier.MEANINGS, **{name: _taking_array(x) for name, x in _ON_ARRAYS.items()}}
