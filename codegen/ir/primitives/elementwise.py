"""The primitives that work entry by entry."""

import operator
from functools import partial
from typing import Any

from .. import plain, types
from .. import type_rules as rules
from ..constants import exactly, on_flags, on_plain_values, sum_or_join
from .record import FIRST, NONE, Discard, Kind, Risk, Switch, declare

_ufunc = partial(declare, Kind.ELEMENTWISE, "numpy", out="out")
_function = partial(_ufunc, infer=rules.by_entry(types.floating), needs_floats=True)
_special = partial(declare, Kind.ELEMENTWISE, infer=rules.by_entry(rules.special))
# Those of "scipy" are spelt `special.beta`, which leaves such names as `beta` to the user.
_scipy = partial(_special, needs_floats=True, out="out")


def _operator(name: str, symbol: str, **properties: Any) -> None:
    _ufunc(name, "x1, x2", syntax=f"_0 {symbol} _1", **{"infer": rules.arithmetic(), **properties})


_operator(
    "add",
    "+",
    exact=sum_or_join,
    adds=True,
    beside_constant=("shifted_{}", "shifted_{}"),
    noun="total",
    phrase="{}_plus_{}",
    roles=("term",),
)
_operator(
    "subtract",
    "-",
    exact=exactly(operator.sub),
    adds=True,
    beside_constant=("rest_of_{}", "shifted_{}"),
    noun="difference",
    phrase="{}_minus_{}",
    roles=("term",),
)
_operator(
    "multiply",
    "*",
    exact=exactly(operator.mul),
    multiplies=True,
    beside_constant=("scaled_{}", "scaled_{}"),
    linear=True,
    noun="product",
    phrase="{}_times_{}",
    roles=("factor",),
)
_operator(
    "divide",
    "/",
    infer=rules.arithmetic(rules.quotient),
    risk=Risk.UNDEFINED,
    divides=True,
    beside_constant=("inverse_{}", "scaled_{}"),
    noun="ratio",
    phrase="{}_over_{}",
    roles=("numerator", "denominator"),
)
_operator(
    "power",
    "**",
    infer=rules.arithmetic(rules.or_floats),
    needs_floats=True,
    risk=Risk.UNDEFINED,
    beside_constant=("", "{}_power"),
    roles=("base", "exponent"),
)
_operator("floor_divide", "//", exact=exactly(operator.floordiv), noun="quotient")
_operator("remainder", "%", exact=exactly(operator.mod))
_ufunc(
    "negative",
    "x",
    infer=rules.arithmetic(),
    exact=on_plain_values(operator.neg),
    linear=True,
    syntax="-_0",
    noun="negated",
    phrase="minus_{}",
)
declare(
    Kind.ELEMENTWISE,
    ".arrays",
    "times",
    "x, y",
    linear=True,
    discards=Discard.REJECTS,
    multiplies=True,
    plain=plain.times,
    noun="product",
    phrase="{}_times_{}",
    roles=("factor",),
)
declare(
    Kind.ELEMENTWISE,
    ".arrays",
    "minus_top",
    "x, top",
    plain="np.where(_0 == np.inf, 0, _0 - _1)",
    noun="shifted",
)

_extreme = partial(_ufunc, switches=Switch.AT_TIE | Switch.EVENLY)
_extreme("maximum minimum", "x1, x2", discards=Discard.SKIPS)
_extreme("fmax fmin", "x1, x2", discards=Discard.REJECTS)
_ufunc("clip", "a, a_min, a_max", discards=Discard.SKIPS, noun="clipped")
_ufunc(
    "where",
    "condition, x, y",
    infer=rules.chosen,
    discards=Discard.REJECTS,
    out="",
    quick="fast_where",
    noun="chosen",
    roles=("mask", "choice"),
)
_ufunc(
    "abs",
    "x",
    infer=rules.by_entry(rules.magnitude),
    is_length=True,
    switches=Switch.AT_ZERO | Switch.EVENLY,
)
_ufunc("sign", "x", switches=Switch.AT_ZERO | Switch.ASIDE)
_ufunc("floor ceil trunc", "x")
_ufunc("round", "a, decimals=0", out="")
_ufunc("square", "x", needs_floats=True, phrase="{}_squared")
_ufunc("reciprocal", "x", needs_floats=True, risk=Risk.UNDEFINED, divides=True)
_filled = partial(
    _ufunc, infer=rules.filled, data_places=NONE, model_places=FIRST, takes_anything=True, out=""
)
_filled("zeros_like", "a", noun="zeros")
_filled("ones_like", "a", noun="ones")

_function("exp exp2 expm1 sinh cosh", "x", risk=Risk.OVERFLOW, roles=("exponent",))
_function("sqrt", "x", risk=Risk.UNDEFINED, is_length=True)
_function("log log1p log2 log10 arcsin arccos arccosh arctanh", "x", risk=Risk.UNDEFINED)
_function("sin cos tan tanh arctan arcsinh cbrt", "x")
_function("logaddexp logaddexp2 arctan2", "x1, x2")
_function("hypot", "x1, x2", is_length=True)
_function("copysign", "x1, x2", switches=Switch.AT_ZERO)
_function("sinc", "x", needs_floats=False, out="")

_scipy("scipy.special", "erf erfc ndtr", "x")
_scipy("scipy.special", "entr logit gammaln digamma", "x", risk=Risk.POLE)
_scipy("scipy.special", "xlogy xlog1py", "x, y", risk=Risk.POLE, widens=True)
_scipy("scipy", "rgamma gammasgn log_ndtr j0 j1", "x")
_scipy("scipy", "gamma erfcx erfinv erfcinv i0 i1 k0 k1 y0 y1", "x", risk=Risk.POLE)
_scipy("scipy", "iv ive jv kv", "v, x", risk=Risk.POLE)
_scipy("scipy", "yn", "v, x", risk=Risk.POLE, widens=True)
_scipy("scipy", "beta betaln", "a, b", risk=Risk.POLE, widens=True)
_scipy("scipy", "gammainc gammaincc", "a, x", risk=Risk.POLE, widens=True)
_scipy("scipy", "betainc", "a, b, x", risk=Risk.POLE)
_scipy("scipy", "stdtr", "df, t")
_scipy("scipy", "ndtri loggamma expi ellipk ellipe", "x", risk=Risk.POLE)
_scipy("scipy", "owens_t", "h, a")
_scipy("scipy", "hyp1f1", "a, b, x", risk=Risk.POLE)
_scipy("scipy", "hyp2f1", "a, b, c, z", risk=Risk.POLE)
_special(".partials", "gammainc_partial", "a, x, n")
_special(".partials", "betainc_partial", "a, b, x, m, n")
_special(".partials", "stdtr_partial", "df, t, n")
_special(".partials", "gammainc_slope", "a, x")
_special(".partials", "betainc_slope_a", "a, b, x")
_special(".partials", "betainc_slope_b", "a, b, x")
_special(".partials", "stdtr_slope", "df, t")
for _name in ("iv", "ive", "jv", "kv", "kve", "yv"):
    _special(".partials", f"{_name}_partial", "v, x, n", risk=Risk.POLE)
_special(".polygammas", "polygamma", "n, x", risk=Risk.POLE)
_special(".polygammas", "polygamma_difference", "n, x, h")
_special(".polygammas", "digamma_half_step", "x")
_special(".series", "sinc_slope log1p_square log1p_square_excess", "x")
_special(".tails", "erfcx_slope", "x")
_special(".tails", "log_stdtr", "df, t")

for _name, _symbol, _compare in [
    ("less", "<", operator.lt),
    ("less_equal", "<=", operator.le),
    ("greater", ">", operator.gt),
    ("greater_equal", ">=", operator.ge),
    ("equal", "==", operator.eq),
    ("not_equal", "!=", operator.ne),
]:
    declare(
        Kind.PREDICATE,
        "numpy",
        _name,
        "x1, x2",
        infer=rules.compared,
        exact=on_plain_values(_compare),
        syntax=f"_0 {_symbol} _1",
        switches=Switch.AT_TIE | Switch.ASIDE if _symbol in ("==", "!=") else Switch.AT_TIE,
    )
_logic = partial(declare, Kind.PREDICATE, "numpy", infer=rules.by_entry(rules.truths, True))
_logic("logical_and", "x1, x2", on_flags="_0 and _1", exact=on_flags(operator.and_))
_logic("logical_or", "x1, x2", on_flags="_0 or _1", exact=on_flags(operator.or_))
_logic("logical_not", "x", on_flags="not _0", exact=on_flags(operator.not_))
declare(Kind.PREDICATE, "numpy", "isfinite isinf isnan", "x")

_part = partial(declare, Kind.PART, "numpy", infer=rules.part_of(lambda x: x))
_real_part = partial(_part, infer=rules.part_of(rules.magnitude), linear=True)
_part(
    "conj",
    "x",
    linear=True,
    on_arrays="_0.conj()",
    exact=on_plain_values(operator.methodcaller("conjugate")),
    noun="conjugate",
    phrase="conj_{}",
)
_real_part("real", "val", on_arrays="_0.real")
_real_part("imag", "val", on_arrays="_0.imag", read_only=True)
_part("nan_to_num", "x, copy=True, nan=0.0, posinf=None, neginf=None", discards=Discard.REJECTS)
_part("real_if_close", "a, tol=100", infer=rules.part_of(rules.perhaps_real), reads_all=True)
declare(
    Kind.PART,
    ".arrays",
    "as_dtype",
    "x, dtype",
    infer=rules.cast,
    linear=True,
    keeps_entries=True,
    noun="cast",
)
