# lists.py, written by `vjpgen gen`.
"""The calling convention of an op whose input is a list of arrays."""

from typing import Any

from .arrays import Array, as_dtype
from .calls import Gradients, Op, Wanted, Wrt


class _WholeList(Wanted):
    __slots__ = ()

    def deliver_in_order(self, gradients: tuple[Any, ...]) -> Gradients:
        pairs = zip(gradients, self.dtypes, strict=True)
        delivered = [as_dtype(x, dtype) for x, dtype in pairs]
        return delivered if self.bare else (delivered,)


class ListOp(Op):
    """The list is one input, so its gradient is one list. `wrt="arrays[1]"` asks for an item."""

    def accept(self, wrt: Wrt, inputs: Any) -> tuple[tuple[Array, ...], Wanted]:
        (name,) = (name[1:] for name in self._inputs)
        asked = self._hashable(wrt)
        several = type(asked) is tuple
        if asked not in (None, name, 0, (name,), (0,)):
            if not all(isinstance(x, str) for x in (asked if several else (asked,))):
                raise ValueError(f"{self.name}: wrt takes {name!r}, 0, or items as '{name}[1]'")
            return super().accept(wrt, tuple(inputs))
        arrays, each = super().accept(None, tuple(inputs))
        wanted = _WholeList(each)
        wanted.slots, wanted.dtypes, wanted.bare = each.slots, each.dtypes, not several
        return arrays, wanted
