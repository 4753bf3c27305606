"""Rewrites that keep each value and drop work."""

from collections.abc import Collection, Sequence
from typing import Any

from ..errors import UserError
from ..ir.builder import Builder, keep
from ..ir.graph import Apply, Atom, Block, Const, Var, variables
from ..ir.liveness import live_values, prune
from ..ir.primitives import PRIMITIVES
from ..registry.rule import Rule
from .facts import Facts, Field, Precision
from .memory import may_give_view

_BROADCASTING = ("add", "subtract", "multiply", "divide", "negative", "times", "where")
_ONES, _ZEROS = (Const(1), Const(1.0)), (Const(0), Const(0.0))
# NumPy would compute these on booleans in float16 or int8, and a power of integers in integers.
_NEEDING_FLOATS = frozenset(
    {"power", "square", "reciprocal", "sqrt", "hypot", "logaddexp", "erf"}
    | {"exp2", "arctan2", "erfc", "ndtr", "logit", "gammaln", "digamma", "xlogy", "xlog1py"}
    | {"cbrt", "copysign", "logaddexp2", "entr"}
    | {name for name, op in PRIMITIVES.items() if op.imported == "special"}
    | {"exp", "expm1", "log", "log1p", "log2", "log10"}
    | {arc + name + h for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")}
)

# Beside a Python number, SciPy computes these in float64.
_WIDENING_NUMBERS = ("beta", "betaln", "gammainc", "gammaincc", "xlogy", "xlog1py", "yn")


def simplify(rule: Rule, block: Block, tangents: bool = False) -> Block:
    """A graph of primitives that takes the rule's arguments first, simplified."""
    params = [Var(param.name) for param in block.params]
    facts = Facts.of_arguments(rule, block, params, tangents)
    builder = Builder(observer=facts.learn)
    inputs = [params[rule.arguments.index(name)] for name in rule.inputs]
    required = [] if rule.variadic else [x for x in inputs if x not in facts.maybe_absent]
    simplifier = Simplifier(facts, required, tangents)
    if rule.outputs or may_give_view(block):  # else the output gets its own memory at the end
        simplifier.stated_copies = live_values(block.nodes, block.results[:1])
    results = builder.copy(block, params, simplifier.rewrite)
    return prune(builder.block(params, results))


class Simplifier:
    """With `share_shapes`, a shape that no input has is read from the first value that has it."""

    def __init__(self, facts: Facts, inputs: list[Var], share_shapes: bool = False) -> None:
        self.facts = facts
        self.inputs = inputs
        self.stated_copies: Collection[Var] = ()
        self._share_shapes = share_shapes
        self._same_shape: dict[Atom, Var] = {}

    def rewrite(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        name = node.op.name
        if name == "copy" and node.results[0] not in self.stated_copies:
            return args
        if name in ("add", "subtract", "negative") and all(
            self.facts[arg].precision is Precision.BOOLEAN for arg in args
        ):
            message = "NumPy does not add or subtract booleans as numbers; multiply one by 1.0"
            raise UserError(message, node.position)
        if name in _NEEDING_FLOATS and (whole := self._whole_operand(args)) is not None:
            floating = builder.primitive("multiply", args[whole], Const(1.0))
            args = (*args[:whole], floating, *args[whole + 1 :])
        if name in _WIDENING_NUMBERS and self.inputs:  # a compiled function does as NumPy does
            args = self._in_working_dtype(builder, args)
        simpler = (
            self._metadata(builder, name, args)
            or self._identity(builder, name, args)
            or self._arithmetic(builder, name, args)
            or self._without_repeats(builder, node, args)
        )
        results = [simpler] if simpler else keep(builder, node, args)
        for var in variables(results if self._share_shapes else ()):
            if self.facts[var].is_array and var not in self.facts.maybe_absent:
                self._same_shape.setdefault(var, builder.first(self.facts[var].shape, var))
        return results

    def _in_working_dtype(self, builder: Builder, args: tuple[Atom, ...]) -> tuple[Atom, ...]:
        model = next((x for x in args if self.facts[x].precision is Precision.WORKING), None)
        if model is None or self.facts[model].field is not Field.REAL:
            return args
        dtype = builder.primitive("dtype", model)
        numbers = [x for x in args if self.facts[x].precision is Precision.PYTHON]
        return tuple(builder.primitive("as_dtype", x, dtype) if x in numbers else x for x in args)

    def _with_same_shape(self, atom: Atom) -> Atom:
        shape = self.facts[atom].shape
        inputs = (x for x in self.inputs if shape == self.facts[x].shape)
        return next(inputs, self._same_shape.get(atom, atom))

    def _without_repeats(
        self, builder: Builder, node: Apply, args: tuple[Atom, ...]
    ) -> Atom | None:
        """Compute on what `unbroadcast` would only repeat, and repeat later if there is need."""
        if node.op.name not in _BROADCASTING:
            return None
        for place, arg in enumerate(args):
            source, shape = builder.made_by(arg, "unbroadcast") or (arg, arg)
            whole = self.facts[shape].subject if source is not arg else None
            if not whole or not self.facts.covers(whole.shape, self.facts[source].shape):
                continue
            if isinstance(arg, Var) and arg.pinned:  # the reader will look for this name
                continue
            fewer = (*args[:place], source, *args[place + 1 :])
            rest = frozenset[Any]().union(*(self.facts[x].shape for x in fewer))
            if self.facts.covers(rest, whole.shape):
                return self.rewrite(builder, node, fewer)[0]
            if self.facts.covers(whole.shape, rest):
                return builder.primitive(
                    "unbroadcast", self.rewrite(builder, node, fewer)[0], shape
                )
        return None

    def _whole_operand(self, args: tuple[Atom, ...]) -> int | None:
        """The place of a boolean or integer operand, unless another one promotes it."""
        if any(self.facts[arg].precision is Precision.WORKING for arg in args):
            return None
        return next((i for i, arg in enumerate(args) if self.facts.may_be_whole(arg)), None)

    def _metadata(self, builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
        """Ask an input, so that no array is computed or kept for its shape or dtype alone."""
        if name not in ("shape", "ndim", "size", "dtype", "iscomplexobj", "is_none"):
            return None
        fact = self.facts[args[0]]
        fitted = builder.made_by(args[0], "unbroadcast")
        if name == "shape" and fitted and builder.made_by(fitted[1], "shape"):
            return fitted[1]
        if name == "is_none":
            return (
                Const(False) if fact.is_array and args[0] not in self.facts.maybe_absent else None
            )
        if name == "iscomplexobj" and fact.field is Field.REAL:
            return Const(False)
        if name in ("dtype", "iscomplexobj"):
            like = next((x for x in self.inputs if fact.same_dtype(self.facts[x])), args[0])
            return builder.primitive(name, like)
        like = self._with_same_shape(args[0])
        if name == "size":
            return builder.primitive("reduced_size", builder.primitive("shape", like), args[1])
        return builder.primitive(name, like)

    def _identity(self, builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
        """Operations that would hand back their argument's value."""
        if name == "zeros_like" and type(getattr(args[0], "value", None)) in (int, float):
            return Const(0.0)
        if name in ("conj", "real") and self.facts[args[0]].field is Field.REAL:
            return args[0]
        if name in ("conj", "negative") and (inner := builder.made_by(args[0], name)):
            return inner[0]
        if name in ("unbroadcast", "broadcast_to", "reshape", "as_dtype"):
            fact, like = self.facts[args[0]], self.facts[args[1]].subject
            if like and name == "as_dtype" and fact.is_array and self.facts.may_be_whole(args[0]):
                return None  # integers would make float32 float64
            if like and name == "as_dtype":
                return args[0] if fact.field is Field.REAL or fact.same_dtype(like) else None
            if like and fact.is_array and fact.shape == like.shape:
                return args[0]
        if name == "where" and isinstance(args[0], Const):
            chosen, other = args[1:] if args[0].value else args[:0:-1]
            known = self.facts[chosen].precision is Precision.WORKING
            if isinstance(other, Const) and known:
                return chosen
        return None

    def _arithmetic(self, builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
        difference = builder.made_by(args[0], "subtract") if name == "negative" else None
        # Real only: the sign of a zero imaginary part chooses the side of a branch cut.
        if difference and self.facts[args[0]].field is Field.REAL:
            return builder.primitive("subtract", *difference[::-1])
        if name not in ("add", "subtract", "multiply", "divide", "power"):
            return None
        x, constant = (
            args[::-1] if name in ("add", "multiply") and isinstance(args[0], Const) else args
        )
        if self.facts[x].precision is not Precision.WORKING:
            return None
        if constant in (_ZEROS if name in ("add", "subtract") else _ONES):
            return x
        if name == "power" and constant in (Const(3), Const(4)):  # NumPy is quick at squares only
            square = builder.primitive("multiply", x, x)
            return builder.primitive("multiply", square, x if constant == Const(3) else square)
        return None
