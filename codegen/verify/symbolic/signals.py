"""The primitives of the transforms, scans, sorts and filters, in one table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import filters, fourier, kernels, scans, sorting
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
    "partition": sorting.partition,
    "knot_beside": sorting.knot_beside,
    "differences": filters.differences,
    "convolve": partial(filters.convolve, commutes=True),
    "signal_convolve": lambda x, y, mode, _: filters.convolve(x, y, mode, commutes=False),
    "convolution": lambda x, y, start, shape, _: filters.convolution(x, y, start, shape, False),
    "correlation": lambda x, y, start, shape, _: filters.convolution(x, y, start, shape, True),
    "polynomial": filters.polynomial,
    "power_sums": filters.power_sums,
}


def _taking_array(meaning: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *rest: meaning(as_tensor(x), *rest)


MEANINGS: dict[str, Callable[..., Any]] = {
    **fourier.MEANINGS,
    **{name: _taking_array(x) for name, x in _ON_ARRAYS.items()},
    "weight_shape": filters.weight_shape,
    "convolved_shape": filters.convolved_shape,
    "centred_start": filters.centred_start,
}
