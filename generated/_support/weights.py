# weights.py, written by `vjpgen gen`.
"""How the weights of an average line up with its array."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Shape


def weight_shape(weights: Shape, shape: Shape, axis: Any) -> Shape:
    """That in which the weights of np.average broadcast against an array."""
    if weights == shape:
        return shape
    axes = () if axis is None else normalize_axis_tuple(axis, len(shape))
    if axis is None or weights != tuple(shape[i] for i in axes):
        raise ValueError(f"average: weights of shape {weights} fit neither {shape} nor axis={axis}")
    if list(axes) != sorted(axes):
        raise ValueError(f"axis must be in ascending order for weights of shape {weights}")
    return tuple(size if i in axes else 1 for i, size in enumerate(shape))
