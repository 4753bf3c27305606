"""What a compiled function needs, to take a library's value with the derivative of an imitation."""

import itertools
from typing import Any

import numpy as np

from .arrays import Array, Shape


def agreed_shape(name: str, imitation: Any, own: Any) -> Shape:
    """The shape of the library's result, whose finite entries the imitation must have too."""
    ours, theirs = np.ravel(imitation), np.ravel(own)
    if ours.size == theirs.size:
        finite = np.isfinite(theirs)
        ours, theirs = (ours, theirs) if finite.all() else (ours[finite], theirs[finite])
        epsilon = max(np.finfo(np.result_type(x, 1.0)).eps for x in (ours, theirs))
        if np.abs(ours - theirs).max(initial=0) <= epsilon**0.25 * np.abs(theirs).max(initial=1):
            return tuple(np.shape(own))
    raise ValueError(
        f"{name} has no gradient for these arguments, since the compiler's model of it gives "
        "another value there; write it with simpler functions, or give it one with vjpgen.opaque"
    )


def numbered(nest: Any) -> Any:
    """Lists and tuples of arrays, with 1, 2, 3, ... in the places of their entries."""
    used = 0

    def of(part: Any) -> Any:
        nonlocal used
        if isinstance(part, list | tuple):
            return (list if isinstance(part, list) else tuple)(map(of, part))
        if part is None:
            return None
        start, used = used, used + np.size(part)
        return np.arange(start + 1, used + 1).reshape(np.shape(part))[()]

    return of(nest)


def pivoted_rows(pivots: Any, size: int) -> Array:
    """The order of the rows after LAPACK's exchanges."""
    if np.ndim(pivots) > 1:
        return np.apply_along_axis(pivoted_rows, -1, pivots, size)
    rows = list(range(size))
    for i, j in zip(itertools.count(), pivots):
        rows[i], rows[j] = rows[j], rows[i]
    return np.array(rows, np.intp)
