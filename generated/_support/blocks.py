# blocks.py, written by `vjpgen gen`.
"""Runs an elementwise or row-wise op on a large array in blocks that stay in the cache.

A function of the op calls itself on each block. Where the blocks' own pullbacks would hold more
than the arguments do, the pullback computes each block's forward again.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextvars import Context, copy_context
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Axis, Shape
from .calls import Gradients, Op, Pullback, Wanted
from .silence import SHORT_BUFFER

BLOCK = 1 << 16  # entries


def _with_short_buffer() -> Context:
    context = copy_context()
    context.run(np.setbufsize, SHORT_BUFFER)
    return context


def _whole_axes(whole: tuple[Axis, ...], ranks: set[int]) -> set[int] | None:
    """Counted from the end, or None if they may be any."""
    found = set[int]()
    for axes in whole:
        for axis in axes if isinstance(axes, tuple) else (axes,):
            if not isinstance(axis, int) or (axis >= 0 and len(ranks) > 1):
                return None
            found.add(axis if axis < 0 else axis - max(ranks))
    return found


class Blocks:
    """Runs of `step` places along `axis`, counted from the end, of an output of this `shape`.

    It is laid out like `lead`, the largest argument.
    """

    entries: ClassVar[int] = BLOCK

    def __init__(
        self, op: Op, arguments: dict[str, Any], lead: Array, shape: Shape, axis: int, step: int
    ) -> None:
        self.op, self.arguments = op, arguments
        self.lead, self.shape, self.axis, self.step = lead, shape, axis, step

    @classmethod
    def of(cls, op: Op, /, *whole: Axis, **arguments: Any) -> Blocks | None:
        """None if the call cannot be cut. `whole` are the axes that the op reduces over."""
        arrays = [x for x in arguments.values() if isinstance(x, np.ndarray)]
        lead, shapes = max(arrays, key=np.size), [x.shape for x in arrays]
        shape, spared = np.broadcast_shapes(*shapes), _whole_axes(whole, {*map(len, shapes)})
        axes = range(-lead.ndim, 0) if spared is not None else ()
        free = [axis for axis in axes if lead.shape[axis] > 1 and axis not in (spared or ())]
        if not free or 0 in shape:
            return None
        axis = max(free, key=lambda x: abs(lead.strides[x]))
        step = max(cls.entries * shape[axis] // math.prod(shape), 1)
        return cls(op, arguments, lead, shape, axis, step) if step < shape[axis] else None

    def _is_cut(self, value: Any) -> bool:
        has_axis = isinstance(value, np.ndarray) and value.ndim >= -self.axis
        return has_axis and value.shape[self.axis] > 1

    def _each(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each block's index, and its arguments."""
        cut = {name: x for name, x in self.arguments.items() if self._is_cut(x)}
        for start in range(0, self.shape[self.axis], self.step):
            index = (..., slice(start, start + self.step), *[slice(None)] * (-1 - self.axis))
            yield index, self.arguments | {name: x[index] for name, x in cut.items()}

    def forward(self, forward: Callable[..., Array]) -> Array:
        """The output."""
        out, context = None, _with_short_buffer()
        for index, arguments in self._each():
            part = context.run(forward, **arguments)
            if out is None:
                out = np.empty_like(self.lead, part.dtype, shape=self.shape)
            out[index] = part
        assert out is not None
        return out

    def _gradients(
        self, pullbacks: Iterable[tuple[Any, Pullback]], g: ArrayLike, wanted: Wanted
    ) -> Gradients:
        """That of an input that every block reads is the sum of theirs."""
        g = np.asarray(g)
        g = self.op.cotangent(g, self.shape, g.dtype if g.dtype.kind in "fc" else np.dtype(float))
        inputs = [self.arguments[name] for name in wanted.names]
        totals = [
            np.empty_like(g, x.dtype, shape=x.shape) if self._is_cut(x) else np.zeros_like(x)
            for x in inputs
        ]
        context = _with_short_buffer()
        for index, pullback in pullbacks:
            for total, part in zip(totals, context.run(pullback, g[index]), strict=True):
                if self._is_cut(total):
                    total[index] = part
                else:
                    total += part
        return wanted.deliver_in_order(tuple(totals))

    def backward(self, backward: Callable[..., Any], g: ArrayLike, wanted: Wanted) -> Gradients:
        """The gradients."""
        each = ((at, partial(backward, **x, wrt=wanted.names)) for at, x in self._each())
        return self._gradients(each, g, wanted)

    def _hold(self, convert: Callable[[Array], Array]) -> None:
        """Let go of the caller's arrays."""
        given = self.arguments.items()
        self.arguments = {k: convert(x) if isinstance(x, np.ndarray) else x for k, x in given}
        self.lead = np.broadcast_to(0, self.shape)

    def vjp_of_each(
        self, vjp: Callable[..., tuple[Array, Pullback]], wanted: Wanted
    ) -> tuple[Array, Pullback]:
        """The output, and a pullback that keeps those of the blocks."""
        pullbacks = []

        def forward(**arguments: Any) -> Array:
            out, pullback = vjp(**arguments, wrt=wanted.names)
            pullbacks.append(pullback)
            return out

        out, indices = self.forward(forward), [index for index, _ in self._each()]
        self._hold(lambda x: np.broadcast_to(x.dtype.type(), x.shape))
        return out, lambda g: self._gradients(zip(indices, pullbacks, strict=True), g, wanted)

    def vjp(
        self, forward: Callable[..., Array], backward: Callable[..., Any], wanted: Wanted
    ) -> tuple[Array, Pullback]:
        """The output, and a pullback that keeps nothing but a copy of the arguments."""
        out = forward(**self.arguments)
        self._hold(lambda x: x.copy("K"))
        return out, lambda g: self.backward(backward, g, wanted)
