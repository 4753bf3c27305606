"""Several outputs as one array, end to end, so that what judges one output judges them too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...support.arrays import Array


def is_several(value: Any) -> bool:
    return isinstance(value, tuple | list)


def shapes_of(value: Any) -> Any:
    return [np.shape(x) for x in value] if is_several(value) else np.shape(value)


def joined(value: Any) -> Any:
    return np.concatenate([np.ravel(x) for x in value]) if is_several(value) else value


def parted(g: Array, like: Any, cast: Callable[[Array, Any], Array]) -> Any:
    """The inverse of `joined`. `cast` makes a piece real if its model is."""
    if not is_several(like):
        return g
    ends = np.cumsum([np.size(x) for x in like])
    if g.shape != (ends[-1],):
        raise ValueError("the outputs do not have the shapes that they should")
    pieces = zip(np.split(g, ends[:-1]), like, strict=True)
    return tuple(cast(piece.reshape(np.shape(x)), x) for piece, x in pieces)


def parted_floats(g: Array, like: Any) -> Any:
    return parted(g, like, lambda piece, x: piece if np.iscomplexobj(x) else piece.real)
