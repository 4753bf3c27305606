"""The layouts of windows, class labels and random draws, as unknown sizes and entries.

So a proof holds for every stride, padding and dilation.
"""

from functools import lru_cache, partial
from typing import Any

from ..meanings import Meanings
from ..outcomes import OutOfReach
from . import dims
from .dims import Dim, Shape, as_shape
from .elementwise import mapped
from .indexing import Token, name_of, positions
from .numbers import switching_at
from .structure import greatest
from .tensors import Field, Tensor, array, as_tensor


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


def window_argmax(x: Tensor, kernel: Any, count: Any, steps: Token) -> Tensor:
    """Some indices, which stay as they are except where the largest entries tie."""
    shape = x.shape[:-2] + as_shape(count)
    winners = positions(_call("window_argmax", x, kernel, count, steps), shape)
    return mapped(switching_at, Field.REAL, greatest(x, None, False, None), winners)


def class_indices(labels: Any, *rest: Any) -> Tensor:
    return positions(_call("class_indices", labels, *rest), as_tensor(labels).shape)


def uniform_draws(shape: Any, seed: Any) -> Tensor:
    return array(f"<{_call('draws', shape, seed)}>", as_shape(shape), Field.REAL)


_STEPS = ("window_steps", "pooling_steps", "transposed_steps", "centred_steps", "interpolation")
_PLANES = ("window_shape", "window_count", "covered_size", "pooled_size")
LAYOUTS: Meanings = {
    **{name: partial(_layout, name) for name in _STEPS},
    **{name: partial(_sizes, name, 2) for name in _PLANES},
    "scaled_size": lambda old, *rest: _sizes("scaled_size", len(old), old, *rest),
}
