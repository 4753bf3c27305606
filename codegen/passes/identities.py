"""Rewrites of one operation that keep its value and drop work, given its operands' types."""

import cmath
from collections.abc import Sequence

from ..errors import Position, UserError
from ..ir import shapes
from ..ir.builder import Builder
from ..ir.external import External
from ..ir.graph import Atom, Const, Operation, Var
from ..ir.inference import Types
from ..ir.primitives import Kind, Primitive
from ..ir.type_rules import shape_given
from ..ir.types import Holds, Is, Type

Args = tuple[Atom, ...]

_ONES, _ZEROS = (Const(1), Const(1.0)), (Const(0), Const(0.0))
_AT_LEAST_ONE = External(template="_0 or 1", noun="count", discrete=True, is_distinct=False)
_FLOAT_DTYPE = External(template="np.result_type(_0, 1.0)", noun="dtype", discrete=True)


class Identities:
    """A derived step is one of a rule or of a derivative. Any other is the user's own, and must
    give what Python gives, down to whether its result is a new array.
    """

    def __init__(self, types: Types, is_derived: bool) -> None:
        self._types, self.is_derived = types, is_derived
        self._same_shape: dict[Atom, Var] = {}
        self._same_dtype: dict[Atom, Var] = {}

    def offer(self, builder: Builder, var: Atom) -> None:
        """Questions about an array go to the first one in reach that gives the same answer."""
        known = self._types[var]
        if (
            isinstance(var, Var)
            and known.is_(Is.NUMPY)
            and var not in self._types.unassigned
            and var not in self._same_shape
        ):
            self._same_shape[var] = builder.first(known.shape, var)
            if known.is_floating:
                self._same_dtype[var] = builder.first(known.dtype, var)

    @staticmethod
    def unmarked(builder: Builder, atom: Atom) -> Atom:
        while marked := builder.made_by(atom, "like"):
            atom = marked[0]
        return atom

    def emit(
        self, builder: Builder, op: Operation, args: Args, position: Position | None = None
    ) -> Sequence[Atom]:
        assert isinstance(op, Primitive)
        if op.kind is Kind.EXTERNAL:
            return builder.emit(op, args, position)
        is_formula = self.is_derived and op.kind is Kind.ELEMENTWISE
        args = self._converted(builder, op, args, position) if is_formula else args
        rewrite = self._measure if op.measures else getattr(self, f"_of_{op.name}", None)
        simpler = rewrite and rewrite(builder, op, args)
        if simpler := simpler or (is_formula and self._without_repeats(builder, op, args)):
            return [simpler]
        if self._lacks_array(op, args):
            args = (builder.primitive("asarray", args[0]), *args[1:])
        return builder.emit(op, args, position)

    def _lacks_array(self, op: Primitive, args: Args) -> bool:
        """Whether a Python number may come where support code, or an index, needs NumPy's."""
        is_support = op.home.startswith("..") and op.kind in (Kind.REDUCTION, Kind.NEW, Kind.VIEW)
        needs = (is_support and not op.takes_anything) or (op.reads_item and self.is_derived)
        given = self._types[args[0]] if needs and not self._types.weak else None
        return (
            bool(given and given.is_(Is.NUMERIC) and given.may_be(Is.NUMBER))
            and op.name != "unbroadcast"
        )

    def _again(self, builder: Builder, name: str, *args: Atom) -> Atom:
        return self.emit(builder, builder.named(name), args)[0]

    def _converted(
        self, builder: Builder, op: Primitive, args: Args, position: Position | None
    ) -> Args:
        """The arguments, in types on which NumPy computes what the formula means."""
        given, is_rule = [self._types[arg] for arg in args], self._types.weak
        masks = all(x.is_(Is.NUMPY) and x.dtype.holds == Holds.BOOL for x in given)
        if is_rule and masks and op.name in ("add", "subtract", "negative"):
            message = "NumPy does not add or subtract booleans as numbers; multiply one by 1.0"
            raise UserError(message, position)
        is_safe = op.syntax and isinstance(args[-1], Const) and _is_harmless(op, args[-1].value)
        if (
            op.needs_floats
            and not any(x.is_floating for x in given)
            and not (is_safe and not is_rule)
        ):
            whole = next((i for i, x in enumerate(given) if self._may_be_whole(op, x)), None)
            if whole is not None:
                floating = builder.primitive("multiply", args[whole], Const(1.0))
                args = (*args[:whole], floating, *args[whole + 1 :])
        if (
            op.syntax
            and op.risk
            and not (is_rule or is_safe)
            and all(x.may_be(Is.NUMBER) for x in given)
        ):
            # Python's would raise. Of no entries, the share of each may be anything.
            if op.name == "divide" and any(
                builder.made_by(args[1], x) for x in ("size", "reduced_size")
            ):
                return args[0], builder.emit(_AT_LEAST_ONE, args[1:])[0]
            args = (builder.primitive("asarray", args[0]), *args[1:])
        model = next((x for x, y in zip(args, given, strict=True) if y.is_floating), None)
        if op.widens and is_rule and model and self._types[model].is_real:
            dtype = self._again(builder, "dtype", model)
            numbers = [arg for arg in args if self._types[arg].is_python]
            args = tuple(
                builder.primitive("as_dtype", x, dtype) if x in numbers else x for x in args
            )
        return args

    def _may_be_whole(self, op: Primitive, given: Type) -> bool:
        if given.is_python:
            is_rules_own = self._types.weak or not op.syntax
            return bool(given.dtype.holds & (Holds.BOOL if is_rules_own else Holds.WHOLE)) and (
                is_rules_own or not given.constant
            )
        return given.dtype.holds != Holds.FLOAT and bool(
            self._types.weak or op.syntax or not given.dtype.holds & Holds.FLOAT
        )

    def _measure(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        array = args[0]
        if op.name == "shape" and (fitted := builder.made_by(array, "unbroadcast")):
            if builder.made_by(fitted[1], "shape"):
                return fitted[1]
        by_dtype = op.name in ("dtype", "iscomplexobj")
        array = (self._same_dtype if by_dtype else self._same_shape).get(array, array)
        if op.name == "size" and (self._types.weak or args[1] != Const(None)):
            return builder.primitive("reduced_size", builder.primitive("shape", array), args[1])
        return builder.emit(op, (array, *args[1:]))[0]

    def _without_repeats(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        """Compute on what `unbroadcast` would only repeat, and repeat later if there is need.

        Where ranks are unknown, sum later too: it joins the next sum, and spares keeping a shape.
        """
        if not (op.syntax or op.discards) or op.name == "power":
            return None
        for place, arg in enumerate(args):
            fitted = builder.made_by(self.unmarked(builder, arg), "unbroadcast")
            whole = shape_given(self._types[fitted[1]]) if fitted else None
            if not (fitted and whole):
                continue
            source, fewer = self._types[fitted[0]], (*args[:place], fitted[0], *args[place + 1 :])
            others = [self._types[x].shape for i, x in enumerate(args) if i != place]
            is_within = all(shapes.covers(whole, x) for x in others)
            repeats = shapes.covers(whole, source.shape)
            if repeats and shapes.covers(shapes.broadcast([source.shape, *others]), whole):
                return self.emit(builder, op, fewer)[0]
            scales = (op.linear and not op.discards) or (op.name == "divide" and not place)
            may_wait = scales and not self._types.weak and shapes.exact_sizes(whole) is None
            if is_within and (repeats or (may_wait and shapes.covers(source.shape, whole))):
                return builder.primitive("unbroadcast", self.emit(builder, op, fewer)[0], fitted[1])
        return None

    # Each of these gives something simpler for the primitive of its name, or None.

    def _of_item_of(self, builder: Builder, op: Primitive, args: Args) -> Atom:
        return args[2]

    def _of_like(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        g, model = (self._types[arg] for arg in args)
        is_known = g.is_(Is.NUMERIC) and g.has_shape_of(model)
        return args[0] if is_known or isinstance(args[0], Const) else None

    def _of_zeros_like(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        is_number = type(getattr(args[0], "value", None)) in (int, float)
        return Const(0.0) if is_number and self.is_derived else None

    def _of_zero_gradient(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        like = self._types[args[0]]
        if self._types.weak:
            return None
        if like.rank == 0:
            return Const(0.0)
        if args[0] in self._types.unassigned:
            return None
        if not like.is_(Is.NUMERIC) or not (like.is_floating or like.is_real):
            return None
        dtype = self._again(builder, "dtype", *args) if like.is_floating else Const(None)
        return builder.primitive("zeros", self._again(builder, "shape", *args), dtype)

    def _of_accumulate(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        if Const(0.0) in args:
            return args[args[0] == Const(0.0)]
        for total, more in (args, args[::-1]):
            scattered = builder.made_by(self.unmarked(builder, more), "scatter_add")
            if scattered and self._types[total].is_(Is.ARRAY):
                return builder.primitive("add_at", total, scattered[1], scattered[0])
        return None

    def _of_like_items(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        is_array = self._types[args[0]].is_(Is.ARRAY)
        return builder.primitive("array", args[1]) if is_array else None

    def _of_fit_like(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        if not all(self._types[arg].is_(Is.NUMERIC) for arg in args):
            return None
        return self._again(builder, "unbroadcast", args[0], self._again(builder, "shape", args[1]))

    def _of_asarray(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        enough = Is.NUMERIC if self.is_derived and not self._types.weak else Is.ARRAY
        return args[0] if self._types[args[0]].is_(enough) else None

    def _of_conj(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        inner = builder.made_by(args[0], "conj")
        return self._of_real(builder, op, args) or (inner[0] if inner else None)

    def _of_real(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        return args[0] if self._types[args[0]].is_real else None

    def _of_as_dtype(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        given, model = self._types[args[0]], builder.made_by(args[1], "dtype")
        like = self._types[args[1]].subject
        if (
            like
            and given.has_dtype_of(like)
            and given.is_(Is.ARRAY)
            and not self._types[args[1]].keys
        ):
            return args[0]
        if not model or (given.is_(Is.NUMPY) and not given.dtype.holds & Holds.FLOAT):
            return None  # integers would make float32 float64
        if given.is_real or (like and given.has_dtype_of(like)):
            return (
                None
                if self._types.weak and given.is_(Is.NUMPY) and not given.is_floating
                else args[0]
            )
        if self._types.weak or self._types[model[0]].is_floating:
            return None
        return builder.primitive("as_dtype", args[0], builder.emit(_FLOAT_DTYPE, model)[0])

    def _of_reshape(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        given, wanted = self._types[args[0]], shape_given(self._types[args[1]], trusting=False)
        is_array = given.is_(
            Is.NUMERIC if op.name == "unbroadcast" and not self._types.weak else Is.NUMPY
        )
        return args[0] if is_array and shapes.are_same(given.shape, wanted) else None

    def _of_broadcast_to(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        return self._of_reshape(builder, op, args) if self.is_derived else None

    def _of_unbroadcast(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        given, wanted = self._types[args[0]], shape_given(self._types[args[1]])
        if (same := self._of_reshape(builder, op, args)) or self._types.weak:
            return same
        inner = builder.made_by(self.unmarked(builder, args[0]), "unbroadcast")
        if inner and shapes.covers(self._types[inner[0]].shape, given.shape):
            if shapes.covers(given.shape, wanted):  # two sums are one
                return self._again(builder, "unbroadcast", inner[0], args[1])
        sizes, kept = given.sizes, shapes.exact_sizes(wanted)
        if kept == ():
            return self._sum(builder, args[0], None, False)
        if sizes is None or kept is None or len(sizes) < len(kept):
            return None
        extra = len(sizes) - len(kept)
        axes = tuple(i for i, size in enumerate(kept) if size != sizes[extra + i])
        if any(kept[i] != shapes.ONE for i in axes):
            return None
        total = self._sum(builder, args[0], tuple(range(extra)), False)
        return self._sum(builder, total, axes, True)

    @staticmethod
    def _sum(builder: Builder, x: Atom, axes: tuple[int, ...] | None, keepdims: bool) -> Atom:
        axis = Const(axes[0] if axes and len(axes) == 1 else axes)
        return x if axes == () else builder.primitive("sum", x, axis, Const(None), Const(keepdims))

    def _of_where(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        if not isinstance(args[0], Const) or not self.is_derived:
            return None
        chosen, other = args[1:] if args[0].value else args[:0:-1]
        is_fit = self._types[chosen].is_floating or not self._types.weak
        return chosen if isinstance(other, Const) and is_fit else None

    def _of_logical_and(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        idle = Const(op.name == "logical_and")
        other = args[args[0] == idle]
        is_flag = self._types[other].dtype.holds == Holds.BOOL and self._types[other].is_(Is.NUMBER)
        return other if idle in args and is_flag else None

    _of_logical_or = _of_logical_and

    def _of_negative(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        if not self.is_derived:
            return None
        inner, difference = (builder.made_by(args[0], x) for x in ("negative", "subtract"))
        # Real only: the sign of a zero imaginary part chooses the side of a branch cut.
        if difference and self._types[args[0]].is_real:
            return builder.primitive("subtract", *difference[::-1])
        return inner[0] if inner else None

    def _is_idle(self, x: Atom, constant: Atom, idle: Sequence[Const]) -> bool:
        given = self._types[x]
        is_float = given.is_floating or (not self._types.weak and given.dtype.holds == Holds.FLOAT)
        return self.is_derived and constant in idle and is_float

    def _of_add(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        return next((x for x, y in (args, args[::-1]) if self._is_idle(x, y, _ZEROS)), None)

    def _of_subtract(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        return args[0] if self._is_idle(*args[:2], _ZEROS) else None

    def _of_divide(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        return args[0] if self._is_idle(args[0], args[1], _ONES) else None

    def _of_multiply(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        for x, y in (args, args[::-1]):
            if self._is_idle(x, y, _ONES):
                return x
        factor, array = builder.made_by(args[1], "multiply") or (args[1], args[1])
        is_spare = isinstance(args[1], Var) and not args[1].pinned and self._types[array].rank != 0
        if self.is_derived > self._types.weak and isinstance(factor, Const) and is_spare:
            if self._types[args[0]].rank == 0:  # `g * 2 * x` goes over the array once
                return builder.primitive(
                    "multiply", self._again(builder, "multiply", args[0], factor), array
                )
        return None

    def _of_times(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        zero_wins, slope = (getattr(arg, "value", None) for arg in args)
        is_plain = zero_wins or (slope is not None and cmath.isfinite(slope))
        return self._again(builder, "multiply", *args) if is_plain and self.is_derived else None

    def _of_power(self, builder: Builder, op: Primitive, args: Args) -> Atom | None:
        x, exponent = args
        if exponent == Const(1) and self.is_derived and not self._types.weak:
            return x
        if (
            exponent in (Const(3), Const(4))
            and self._types[x].is_floating
            and self._types[x].rank != 0
        ):
            square = builder.primitive("multiply", x, x)  # NumPy is quick at squares only
            return builder.primitive("multiply", square, x if exponent == Const(3) else square)
        return self._of_divide(builder, op, args)


def _is_harmless(op: Primitive, constant: object) -> bool:
    """Whether Python cannot raise when it divides by this, or takes a number to this power."""
    return isinstance(constant, int) and constant > 0 or (op.name == "divide" and bool(constant))
