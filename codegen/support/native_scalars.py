"""The steps on numbers that kernels are written in. Most are one machine instruction."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, register_jitable, type_callable

from .native_kernels import Declined

Step = Callable[..., Any]


def instruction(emit: Step) -> Callable[[Step], Step]:
    """In a kernel, the function is what `emit` builds. Its last two arguments get one type."""

    def register(function: Step) -> Step:
        count = function.__code__.co_argcount

        @type_callable(function)
        def _typer(context: Any) -> Any:
            unify = context.unify_pairs
            return [lambda x: x, lambda x, y: unify(x, y), lambda _, x, y: unify(x, y)][count - 1]

        @lower_builtin(function, *[types.Any] * count)
        def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = [*zip(args, signature.args, strict=True)][-2:]
            same = (context.cast(builder, *pair, signature.return_type) for pair in pairs)
            return emit(builder, *args[:-2], *same)

        return function

    return register


def _llvm(name: str) -> Step:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        kind = ir.FunctionType(x.type, [x.type] * 2)
        symbol = f"llvm.{name}.{x.type.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [x, y])

    return emit


@instruction(lambda builder, test, x, y: builder.select(test, x, y))
def select(test: Any, x: Any, y: Any) -> Any:
    """Without a jump, so that a loop can take several entries at once."""
    return x if test else y


@instruction(_llvm("maximum"))
def greater_of(x: Any, y: Any) -> Any:
    return np.maximum(x, y)


@instruction(_llvm("minimum"))
def lesser_of(x: Any, y: Any) -> Any:
    return np.minimum(x, y)


@instruction(lambda builder, total, more: builder.fadd(total, more, flags=["reassoc"]))
def add_unordered(total: Any, more: Any) -> Any:
    """A loop may keep several such sums side by side, and add them at the end."""
    return total + more


@register_jitable(forceinline=True)
def zero_or_product(x: Any, y: Any) -> Any:
    """x * y, except that a zero in x gives zero even where y is infinite or NaN."""
    return select(x == 0, x, x * y)


@register_jitable(forceinline=True)
def gap_to_top(x: Any, top: Any) -> Any:
    """x - top, except that infinity minus infinity is 0."""
    return select((x == np.inf) & (top == np.inf), type(x)(0), x - top)


@register_jitable(forceinline=True)
def inside(index: int, size: int) -> int:
    """The place that NumPy takes an index for."""
    if not -size <= index < size:
        raise Declined
    return index + size * (index < 0)


@register_jitable
def without_overflow(whole: int, estimate: float) -> int:
    if not abs(estimate) < 2.0**62:
        raise Declined
    return whole


@register_jitable
def with_room(rows: Any, count: int) -> Any:
    """The same rows, in an array that has at least this many."""
    if count <= len(rows):
        return rows
    grown = np.empty((max(count, len(rows) * 3 // 2), *rows.shape[1:]), rows.dtype)
    old, new = rows.reshape(rows.size), grown.reshape(grown.size)
    for place in range(len(old)):
        new[place] = old[place]
    return grown
