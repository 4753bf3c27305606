"""Windows, resampling, class labels and random draws, as arrays of unknown entries.

Which entries a window reads is left unknown, so a proof holds for every stride, padding and
dilation. One fact is used: `fold` and a transposed `resample` apply the transpose of the same
unknown matrix.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from ..outcomes import OutOfReach
from ..terms import Term
from . import dims
from .dims import Dim, Shape, as_shape
from .elementwise import elementwise, mapped, switching_at
from .indexing import Token, name_of, positions, scatter_along_axis, take_along_axis
from .kernels import unknown
from .products import einsum
from .structure import broadcast_to, expand_dims, greatest, total
from .tensors import At, Field, Tensor, array, as_tensor, flat, summed


class _FixedArray(Tensor):
    holds_floats: bool


@lru_cache(maxsize=1024)
def fixed_array(name: str, shape: Shape, field: Field, holds_floats: bool) -> Tensor:
    """A param's unknown entries. A field alone does not tell integers from floats."""
    fixed = _FixedArray(shape, field, array(name, shape, field).entry)
    fixed.holds_floats = holds_floats
    return fixed


def _holds_floats(x: Any) -> bool:
    if not isinstance(x, _FixedArray):
        raise OutOfReach("the provers know whether it holds floats only of an `array` param")
    return x.holds_floats


def _required_shape(_: str, given: Any, wanted: Any) -> Any:
    for pair in zip(as_shape(wanted), as_shape(given), strict=True):
        dims.equal(*pair)
    return wanted


def _call(function: str, *args: Any) -> str:
    return function + name_of(args)


def _layout(function: str, *args: Any) -> Token:
    return Token(_call(function, *args))


def _sizes(function: str, rank: int, *args: Any) -> tuple[Dim, ...]:
    return tuple(dims.derived(f"{_call(function, *args)}[{axis}]") for axis in range(rank))


def _linear(x: Any, taken: int, made: Shape, matrix: Callable[[At, At], Term]) -> Tensor:
    """A map from the last axes to new ones. The matrix takes the new index, then the old."""
    source = as_tensor(x)
    kept = len(source.shape) - taken
    if kept < 0:
        raise ValueError(f"an array with at least {taken} axes is needed")

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            return matrix(at[kept:], inner) * source.entry(at[:kept] + inner)

        return summed(source.shape[kept:], at, body)

    return Tensor(source.shape[:kept] + made, max(source.field, Field.REAL), entry)


def _pair(sizes: Any) -> Shape:
    if len(shape := as_shape(sizes)) != 2:
        raise ValueError("windows slide along two axes")
    return shape


def unfold(x: Any, kernel: Any, count: Any, steps: Token) -> Tensor:
    windows = _pair(kernel) + _pair(count)
    name = _call("reads", as_tensor(x).shape[-2:], windows, steps)
    return _linear(x, 2, windows, lambda new, old: unknown(name, *new, *old))


def fold(windows: Any, size: Any, steps: Token) -> Tensor:
    name = _call("reads", _pair(size), as_tensor(windows).shape[-4:], steps)
    return _linear(windows, 4, _pair(size), lambda new, old: unknown(name, *old, *new))


def _window_sum(x: Any, kernel: Any, count: Any, steps: Token) -> Tensor:
    return total(unfold(x, kernel, count, steps), (-4, -3), None, False)


def _window_areas(size: Any, kernel: Any, count: Any, *rest: Any) -> Tensor:
    return array(f"<{_call('areas', size, kernel, count, *rest[:-1])}>", _pair(count), Field.REAL)


def _product(subscripts: str, first: Tensor, second: Tensor) -> Tensor:
    """An einsum in which no axis is broadcast."""
    seen: dict[str, Dim] = {}
    for labels, x in zip(subscripts.split("->")[0].split(","), (first, second), strict=True):
        for label, dim in zip(labels, x.shape, strict=True):
            dims.equal(seen.setdefault(label, dim), dim)
    return einsum(subscripts, [first, second])


def _unfold_matmul(images: Tensor, filters: Tensor, count: Any, steps: Token) -> Tensor:
    windows = unfold(images, filters.shape[3:], count, steps)
    return _product("gfcij,ngcijyx->ngfyx", filters, windows)


def _unfold_outer(images: Tensor, maps: Tensor, kernel: Any, steps: Token) -> Tensor:
    return _product("ngfyx,ngcijyx->gfcij", maps, unfold(images, kernel, maps.shape[3:], steps))


def _matmul_fold(maps: Tensor, filters: Tensor, size: Any, steps: Token) -> Tensor:
    return fold(_product("gfcij,ngfyx->ngcijyx", filters, maps), size, steps)


def _resample(x: Any, size: Any, methods: Token, transposed: bool) -> Tensor:
    new = as_shape(size)
    if not new:
        raise ValueError("resampling needs an axis")
    order, old = -1 if transposed else 1, as_tensor(x).shape[-len(new) :]
    name = _call("weights", (new, old)[::order], methods)
    return _linear(x, len(new), new, lambda *at: unknown(name, *map(flat, at[::order])))


def _window_argmax(x: Tensor, kernel: Any, count: Any, steps: Token) -> Tensor:
    """Some indices, which stay as they are except where the largest entries tie."""
    shape = x.shape[:-2] + _pair(count)
    winners = positions(_call("window_argmax", x, kernel, count, steps), shape)
    return mapped(switching_at, Field.REAL, greatest(x, None, False, None), winners)


def _class_indices(labels: Any, *rest: Any) -> Tensor:
    return positions(_call("class_indices", labels, *rest), as_tensor(labels).shape)


def _class_axis(x: Tensor, classes: Tensor) -> int:
    if not x.shape:
        raise ValueError("scores need an axis of classes")
    axis = int(len(x.shape) > 1)
    for own, expected in zip(classes.shape, x.shape[:axis] + x.shape[axis + 1 :], strict=True):
        dims.equal(expected, own)
    return axis


def _pick_class(x: Tensor, classes: Tensor) -> Tensor:
    axis = _class_axis(x, classes)
    return total(take_along_axis(x, expand_dims(classes, axis), axis), axis, None, False)


def _add_at_class(x: Tensor, classes: Tensor, more: Any) -> Tensor:
    axis = _class_axis(x, classes)
    added, places = (
        expand_dims(broadcast_to(as_tensor(y), classes.shape), axis) for y in (more, classes)
    )
    return elementwise("add", x, scatter_along_axis(added, places, axis, x.shape))


def _uniform_draws(shape: Any, seed: Any) -> Tensor:
    return array(f"<{_call('draws', shape, seed)}>", as_shape(shape), Field.REAL)


MEANINGS: dict[str, Callable[..., Any]] = {
    **{
        name: partial(_layout, name)
        for name in ("window_steps", "pooling_steps", "transposed_steps", "centred_steps")
    },
    "interpolation": partial(_layout, "interpolation"),
    **{
        name: partial(_sizes, name, 2)
        for name in ("window_shape", "window_count", "covered_size", "pooled_size")
    },
    "scaled_size": lambda old, *rest: _sizes("scaled_size", len(old), old, *rest),
    "holds_floats": _holds_floats,
    "required_shape": _required_shape,
    "unfold": unfold,
    "fold": fold,
    "window_sum": _window_sum,
    "window_argmax": _window_argmax,
    "window_areas": _window_areas,
    "unfold_matmul": _unfold_matmul,
    "unfold_outer": _unfold_outer,
    "matmul_fold": _matmul_fold,
    "resample": _resample,
    "class_indices": _class_indices,
    "pick_class": _pick_class,
    "add_at_class": _add_at_class,
    "uniform_draws": _uniform_draws,
}
