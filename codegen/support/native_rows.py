"""Sees an array as rows along some of its axes."""

import math
from functools import lru_cache

from .arrays import Axis, Shape, reduced_axes


@lru_cache(maxsize=256)
def around_axes(shape: Shape, axis: Axis) -> Shape:
    """The sizes before these axes, along them, and after them if that is not 1.

    There are none if the axes are not neighbours.
    """
    axes = sorted(reduced_axes(shape, axis)) or [len(shape)]
    start, stop = axes[0], axes[-1] + 1
    sizes = math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])
    return sizes[: 2 if sizes[2] == 1 else 3] if stop - start == len(axes) else ()
