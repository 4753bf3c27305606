"""Windows, resampling, class labels and random draws, as arrays of unknown entries.

Which entries a window reads is left unknown, so a proof holds for every stride, padding and
dilation. One fact is used: `fold` and a transposed `resample` apply the transpose of the same
unknown matrix.
"""

from functools import lru_cache, partial
from typing import Any

from ..meanings import Meanings
from ..outcomes import OutOfReach
from . import dims
from .dims import Dim, Shape, as_shape
from .elementwise import elementwise, mapped
from .indexing import Token, name_of, positions, scatter_along_axis, take_along_axis
from .kernels import on_last_axes, unknown
from .numbers import switching_at
from .products import einsum
from .structure import broadcast_to, expand_dims, greatest, total
from .tensors import Field, Tensor, array, as_tensor, flat


class _FixedArray(Tensor):
    holds_floats: bool


@lru_cache(maxsize=1024)
def fixed_array(name: str, shape: Shape, field: Field, holds_floats: bool) -> Tensor:
    """A param's unknown entries. A field alone does not tell integers from floats."""
    fixed = _FixedArray(shape, field, array(name, shape, field).entry)
    fixed.holds_floats = holds_floats
    return fixed


def holds_floats(x: Any) -> bool:
    if not isinstance(x, _FixedArray):
        raise OutOfReach("the provers know whether it holds floats only of an `array` param")
    return x.holds_floats


def required_shape(_: str, given: Any, wanted: Any) -> Any:
    dims.require_equal(as_shape(wanted), as_shape(given))
    return wanted


def _call(function: str, *args: Any) -> str:
    return function + name_of(args)


def _layout(function: str, *args: Any) -> Token:
    return Token(_call(function, *args))


def _sizes(function: str, rank: int, *args: Any) -> tuple[Dim, ...]:
    return tuple(dims.derived(f"{_call(function, *args)}[{axis}]") for axis in range(rank))


def _pair(sizes: Any) -> Shape:
    if len(shape := as_shape(sizes)) != 2:
        raise ValueError("windows slide along two axes")
    return shape


def unfold(x: Tensor, kernel: Any, count: Any, steps: Token) -> Tensor:
    windows = _pair(kernel) + _pair(count)
    name = _call("reads", x.shape[-2:], windows, steps)
    return on_last_axes(x, 2, windows, lambda new, old: unknown(name, *new, *old))


def fold(windows: Tensor, size: Any, steps: Token) -> Tensor:
    name = _call("reads", _pair(size), windows.shape[-4:], steps)
    return on_last_axes(windows, 4, _pair(size), lambda new, old: unknown(name, *old, *new))


def window_sum(x: Tensor, kernel: Any, count: Any, steps: Token) -> Tensor:
    return total(unfold(x, kernel, count, steps), (-4, -3), None, False)


def window_areas(size: Any, kernel: Any, count: Any, *rest: Any) -> Tensor:
    return array(f"<{_call('areas', size, kernel, count, *rest[:-1])}>", _pair(count), Field.REAL)


def _product(subscripts: str, first: Tensor, second: Tensor) -> Tensor:
    """An einsum in which no axis is broadcast."""
    seen: dict[str, Dim] = {}
    for labels, x in zip(subscripts.split("->")[0].split(","), (first, second), strict=True):
        for label, dim in zip(labels, x.shape, strict=True):
            dims.equal(seen.setdefault(label, dim), dim)
    return einsum(subscripts, [first, second])


def unfold_matmul(images: Tensor, filters: Tensor, count: Any, steps: Token) -> Tensor:
    windows = unfold(images, filters.shape[3:], count, steps)
    return _product("gfcij,ngcijyx->ngfyx", filters, windows)


def unfold_outer(images: Tensor, maps: Tensor, kernel: Any, steps: Token) -> Tensor:
    return _product("ngfyx,ngcijyx->gfcij", maps, unfold(images, kernel, maps.shape[3:], steps))


def matmul_fold(maps: Tensor, filters: Tensor, size: Any, steps: Token) -> Tensor:
    return fold(_product("gfcij,ngfyx->ngcijyx", filters, maps), size, steps)


def resample(x: Tensor, size: Any, methods: Token, transposed: bool) -> Tensor:
    new = as_shape(size)
    if not new:
        raise ValueError("resampling needs an axis")
    order, old = -1 if transposed else 1, x.shape[-len(new) :]
    name = _call("weights", (new, old)[::order], methods)
    return on_last_axes(x, len(new), new, lambda *at: unknown(name, *map(flat, at[::order])))


def window_argmax(x: Tensor, kernel: Any, count: Any, steps: Token) -> Tensor:
    """Some indices, which stay as they are except where the largest entries tie."""
    shape = x.shape[:-2] + _pair(count)
    winners = positions(_call("window_argmax", x, kernel, count, steps), shape)
    return mapped(switching_at, Field.REAL, greatest(x, None, False, None), winners)


def class_indices(labels: Any, *rest: Any) -> Tensor:
    return positions(_call("class_indices", labels, *rest), as_tensor(labels).shape)


def _class_axis(x: Tensor, classes: Tensor) -> int:
    if not x.shape:
        raise ValueError("scores need an axis of classes")
    axis = int(len(x.shape) > 1)
    dims.require_equal(x.shape[:axis] + x.shape[axis + 1 :], classes.shape)
    return axis


def pick_class(x: Tensor, classes: Tensor) -> Tensor:
    axis = _class_axis(x, classes)
    return total(take_along_axis(x, expand_dims(classes, axis), axis), axis, None, False)


def add_at_class(x: Tensor, classes: Tensor, more: Any) -> Tensor:
    axis = _class_axis(x, classes)
    added, places = (
        expand_dims(broadcast_to(as_tensor(y), classes.shape), axis) for y in (more, classes)
    )
    return elementwise("add", x, scatter_along_axis(added, places, axis, x.shape))


def uniform_draws(shape: Any, seed: Any) -> Tensor:
    return array(f"<{_call('draws', shape, seed)}>", as_shape(shape), Field.REAL)


_STEPS = ("window_steps", "pooling_steps", "transposed_steps", "centred_steps", "interpolation")
_PLANES = ("window_shape", "window_count", "covered_size", "pooled_size")
LAYOUTS: Meanings = {
    **{name: partial(_layout, name) for name in _STEPS},
    **{name: partial(_sizes, name, 2) for name in _PLANES},
    "scaled_size": lambda old, *rest: _sizes("scaled_size", len(old), old, *rest),
}
