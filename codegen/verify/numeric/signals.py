"""The primitives of the transforms, scans, sorts and filters, in one table."""

from collections.abc import Callable
from typing import Any

from . import filters, fourier, lanes, orders

# These take an array first.
ON_ARRAYS: dict[str, Callable[..., Any]] = {
    **fourier.ON_ARRAYS,
    **orders.ON_ARRAYS,
    **filters.ON_ARRAYS,
    "resized": lanes.resized,
}
OTHERS = fourier.OTHERS
