"""Puts each question about a shape or a dtype to the first array in reach that can answer it."""

from ..ir.builder import Builder
from ..ir.graph import Atom, Const, Var
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.types import Is


class Questions:
    """So a later array need not be kept, or even computed, only to be measured."""

    def __init__(self, types: Types) -> None:
        self._types = types
        self._same_shape: dict[Atom, Var] = {}
        self._same_dtype: dict[Atom, Var] = {}

    def offer(self, builder: Builder, var: Atom) -> None:
        if not isinstance(var, Var) or var in self._same_shape:
            return
        known = self._types[var]
        if not known.is_(Is.NUMERIC):
            return
        is_array = known.is_(Is.NUMPY if self._types.weak or known.rank == 0 else Is.NUMERIC)
        # Such a sum may give way to a mean, and must then not overflow only to be measured.
        is_array &= not (
            known.may_be_float16 and not self._types.weak and builder.made_by(var, "sum")
        )
        if is_array and var not in self._types.unassigned:
            self._same_shape[var] = builder.first(known.shape, var)
            if known.is_floating:
                self._same_dtype[var] = builder.first(known.dtype, var)

    def ask(self, builder: Builder, op: Primitive, args: tuple[Atom, ...]) -> Atom:
        fitted = builder.made_by(args[0], "unbroadcast") if op.name == "shape" else None
        if fitted and builder.made_by(fitted[1], "shape"):
            return fitted[1]
        same = self._same_dtype if op.asks_dtype else self._same_shape
        array = same.get(args[0], args[0])
        if op.name == "size" and (self._types.weak or args[1] != Const(None)):
            return builder.primitive("reduced_size", builder.primitive("shape", array), args[1])
        return builder.emit(op, (array, *args[1:]))[0]
