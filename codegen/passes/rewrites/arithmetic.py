"""Identities of arithmetic and of conversions."""

import cmath

from ...ir import shapes
from ...ir.external import External
from ...ir.graph import Atom, Const, Var, variables
from ...ir.helper_types import in_place
from ...ir.primitives import Kind, Primitive
from ...ir.type_rules import of_size, shape_given, size_given
from ...ir.types import DOUBLE, Holds, Is
from .site import Args, Site, rewrites

_ONES, _ZEROS = (Const(1), Const(1.0)), (Const(0), Const(0.0))
_NEUTRAL = {"add": _ZEROS, "subtract": _ZEROS, "multiply": _ONES, "divide": _ONES, "power": _ONES}
_FLOAT_DTYPE = External(template="np.result_type(_0, 1.0)", noun="dtype", discrete=True)


@rewrites(*_NEUTRAL)
def _without_neutral(site: Site, op: Primitive, args: Args) -> Atom | None:
    for x, other in (args, args[::-1])[: 1 + (op.name in ("add", "multiply"))]:
        given = site.types[x]
        is_float = given.dtype.holds == Holds.FLOAT or (op.name == "power" and other == Const(1))
        is_fit = given.is_floating if site.in_rule else is_float
        is_whole = given.dtype.holds == Holds.INT and type(getattr(other, "value", None)) is int
        is_whole &= not site.in_rule and op.name != "divide"
        if other in _NEUTRAL[op.name] and (is_whole or (site.is_derived and is_fit)):
            return x
    return None


@rewrites("maximum", "minimum", "abs")
def _of_sizes(site: Site, op: Primitive, args: Args) -> Atom | None:
    if not op.is_weak:
        return None
    if all(type(getattr(x, "value", None)) is int for x in args):
        return Const(op.implementation()(*(getattr(x, "value", 0) for x in args)).item())
    if op.name != "maximum" or args[1] != Const(0):
        return None
    if site.types[args[0]].subject or site.builder.made_by(args[0], "size"):
        return args[0]
    match site.builder.made_by(args[0], "subtract"):
        case size, Const(int(count)) if count > 0 and site.types[size].subject:
            (found,) = variables(site.builder.emit(op, args))
            site.types.declare(found, of_size(shapes.trimmed(size_given(site.types[size]), count)))
            return found
    return None


@rewrites("multiply")
def _negated(site: Site, op: Primitive, args: Args) -> Atom | None:
    is_sign = site.in_derivative and args[0] == Const(-1) and site.types[args[1]].is_floating
    return site.make("negative", args[1]) if is_sign else None


@rewrites("times")
def _inside_choice(site: Site, op: Primitive, args: Args) -> Atom | None:
    """`times(where(mask, 1, 0), y)` as `where(mask, y, 0)`."""
    choice = site.made_by(args[0], "where") if site.in_derivative else None
    if not (choice and Const(0) in choice[1:] and all(isinstance(x, Const) for x in choice[1:])):
        return None
    arms = (x if x == Const(0) else site.make("times", x, args[1]) for x in choice[1:])
    return site.make("where", choice[0], *arms) if site.types[args[1]].is_floating else None


@rewrites("multiply")
def _numbers_first(site: Site, op: Primitive, args: Args) -> Atom | None:
    """`g * (2 * x)` as `g * 2 * x`, which goes over the array once."""
    factor, array = site.builder.made_by(args[1], "multiply") or (args[1], args[1])
    is_spare = isinstance(args[1], Var) and not args[1].pinned and site.types[array].rank != 0
    if site.in_derivative and isinstance(factor, Const) and is_spare:
        is_number = site.types[args[0]].rank == 0
        return (
            site.make("multiply", site.make("multiply", args[0], factor), array)
            if is_number
            else None
        )
    return None


@rewrites("multiply")
def _quotient(site: Site, op: Primitive, args: Args) -> Atom | None:
    """`g * (1 / x)` as `g / x`."""
    match site.builder.made_by(args[1], "divide"):
        case Const(1), divisor if site.in_derivative and site.types[divisor].is_floating:
            is_spare = isinstance(args[1], Var) and not args[1].pinned
            return site.make("divide", args[0], divisor) if is_spare else None
    return None


@rewrites("times")
def _plain_product(site: Site, op: Primitive, args: Args) -> Atom | None:
    match site.made_by(args[1], "divide"):
        case Const(1), Const(int(divisor)) if divisor and site.is_derived:
            return site.make("divide", args[0], Const(divisor))
    zero_wins, slope = (getattr(arg, "value", None) for arg in args)
    is_plain = zero_wins or (slope is not None and cmath.isfinite(slope))
    return site.make("multiply", *args) if is_plain and site.is_derived else None


@rewrites("power")
def _small_power(site: Site, op: Primitive, args: Args) -> Atom | None:
    """NumPy is quick at squares only."""
    x, exponent = args
    if (
        exponent not in (Const(3), Const(4))
        or not site.types[x].is_floating
        or site.types[x].rank == 0
    ):
        return None
    square = site.builder.primitive("multiply", x, x)
    return site.builder.primitive("multiply", square, x if exponent == Const(3) else square)


@rewrites("power")
def _zeroth_power(site: Site, op: Primitive, args: Args) -> Atom | None:
    """It comes up in the second derivative of a square."""
    given = site.types[args[0]]
    if not (site.in_derivative and args[1] == Const(0) and given.is_floating and given.rank):
        return None
    return (
        site.make("unbroadcast", Const(1.0), site.make("shape", args[0]))
        if given.dtype.precision == DOUBLE
        else None
    )


@rewrites("negative")
def _without_sign(site: Site, op: Primitive, args: Args) -> Atom | None:
    inner, difference = (site.builder.made_by(args[0], x) for x in ("negative", "subtract"))
    # Real only: the sign of a zero imaginary part chooses the side of a branch cut.
    if site.is_derived and difference and site.types[args[0]].is_real:
        return site.builder.primitive("subtract", *difference[::-1])
    return inner[0] if inner and site.is_derived else None


@rewrites("add")
def _difference(site: Site, op: Primitive, args: Args) -> Atom | None:
    for x, other in (args, args[::-1]) if site.is_derived else ():
        if (negated := site.made_by(other, "negative")) and site.types[negated[0]].is_floating:
            return site.builder.primitive("subtract", x, *negated)
    return None


@rewrites("times", "unbroadcast")
def _sign_outside(site: Site, op: Primitive, args: Args) -> Atom | None:
    """There it costs no more, and it may join a sum."""
    may_move = site.in_rule or (site.is_derived and op.discards)
    if not (may_move and (negated := site.made_by(args[0], "negative"))):
        return None
    own, other = (site.types[x] for x in args)
    if not shapes.covers(own.shape, other.shape if op.name == "times" else shape_given(other)):
        return None
    return site.builder.primitive("negative", site.make(op.name, *negated, args[1]))


@rewrites("conj", "real")
def _of_real(site: Site, op: Primitive, args: Args) -> Atom | None:
    inner = site.builder.made_by(args[0], "conj") if op.name == "conj" else None
    return args[0] if site.types[args[0]].is_real else inner[0] if inner else None


@rewrites("where")
def _known_choice(site: Site, op: Primitive, args: Args) -> Atom | None:
    if not isinstance(args[0], Const) or not site.is_derived:
        return None
    chosen, other = args[1:] if args[0].value else args[:0:-1]
    is_fit = site.types[chosen].is_floating or not site.in_rule
    return chosen if isinstance(other, Const) and is_fit else None


@rewrites("logical_and", "logical_or")
def _known_flag(site: Site, op: Primitive, args: Args) -> Atom | None:
    neutral = Const(op.name == "logical_and")
    other = args[args[0] == neutral]
    is_flag = site.types[other].dtype.holds == Holds.BOOL and site.types[other].is_(Is.NUMBER)
    return other if neutral in args and is_flag else None


@rewrites("zeros_like")
def _zero(site: Site, op: Primitive, args: Args) -> Atom | None:
    if ones := site.builder.made_by(args[0], "ones_like"):
        return site.make(op.name, *ones)
    is_number = type(getattr(args[0], "value", None)) in (int, float)
    return Const(0.0) if is_number and site.is_derived else None


@rewrites("asarray")
def _already_array(site: Site, op: Primitive, args: Args) -> Atom | None:
    enough = Is.NUMERIC if site.in_derivative else Is.ARRAY
    return args[0] if site.types[args[0]].is_(enough) else None


@rewrites("in_place")
def _already_fitting(site: Site, op: Primitive, args: Args) -> Atom | None:
    given = [site.types[arg] for arg in args]
    return args[0] if in_place(*given) is given[0] else None


@rewrites("as_dtype")
def _already_cast(site: Site, op: Primitive, args: Args) -> Atom | None:
    given, model = site.types[args[0]], site.builder.made_by(args[1], "dtype")
    like = site.types[args[1]].subject
    is_same = bool(like and given.has_dtype_of(like))
    if is_same and given.is_(Is.ARRAY):
        return args[0]
    if not model or (given.is_(Is.NUMPY) and not given.dtype.holds & Holds.FLOAT):
        return None  # integers would make float32 float64
    if given.is_real or is_same:
        may_be_whole = site.in_rule and given.is_(Is.NUMPY) and not given.is_floating
        return None if may_be_whole else args[0]
    if site.in_rule or site.types[model[0]].is_floating:
        return None
    return site.builder.primitive("as_dtype", args[0], site.builder.emit(_FLOAT_DTYPE, model)[0])


@rewrites("divide")
def _mean_of_halves(site: Site, op: Primitive, args: Args) -> Atom | None:
    """A sum of float16 may overflow where the mean does not, and NumPy's mean adds in float32."""
    total = site.made_by(args[0], "sum")
    if not total or site.in_rule or not site.types[args[0]].may_be_float16:
        return None
    is_mean = args[1] == site.make("size", *total[:2])
    return site.builder.primitive("mean", *total) if is_mean else None


@rewrites("where")
def _choice_of_numbers(site: Site, op: Primitive, args: Args) -> Atom | None:
    """Python's `if` is many times quicker."""
    if not (site.in_derivative and all(site.types[x].rank == 0 for x in args)):
        return None
    then, orelse = (Const(0.0) if x == Const(0) else x for x in args[1:])
    return site.builder.branch(args[0], lambda _: [then], lambda _: [orelse])[0]


@rewrites(Kind.ELEMENTWISE)
def _without_conversion(site: Site, op: Primitive, args: Args) -> Atom | None:
    """A ufunc takes a NumPy scalar as it takes an array of no axes, and needs no copy."""

    def source(x: Atom) -> Args:
        is_spare = isinstance(x, Var) and not (site.in_rule or x.name)
        copied = site.builder.made_by(x, "copy") if is_spare else None
        return site.builder.made_by(x, "asarray") or copied or (x,)

    sources = [*map(source, args)]
    plain = tuple(
        x if site.types[x].is_(Is.NUMPY) else y for (x,), y in zip(sources, args, strict=True)
    )
    return site.emit(op, plain)[0] if plain != args and op.home == "numpy" else None
