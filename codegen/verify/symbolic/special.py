"""What each special function means, and where it is defined."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partialmethod

from ..outcomes import OutOfReach
from ..terms import HALF, ONE, ZERO, Term, given, term, where
from .numbers import (
    Real,
    divide,
    exp,
    imaginary_part,
    nonnegative,
    nonzero,
    positive,
    real_part,
    summands,
    switching_at,
    whole,
)

_PI = term("pi")


@dataclass(frozen=True)
class SpecialFunctions:
    """Each public method is the primitive of its name, over these numbers."""

    _numbers: Real

    def _special(self, name: str, *args: Term) -> Term:
        return term("special", *args, data=(name, self._numbers.is_complex))

    def _require_real(self, name: str) -> None:
        if self._numbers.is_complex:
            raise OutOfReach(f"the provers take {name} of real values only")

    def sinc(self, x: Term) -> Term:
        return where(nonzero(x), divide(self._numbers.call("sin", _PI * x), _PI * x), ONE)

    def erfcx(self, x: Term) -> Term:
        return exp(x * x) * self._numbers.erfc(x)

    def log_ndtr(self, x: Term) -> Term:
        return self._numbers.log(self._numbers.ndtr(x))

    def erfinv(self, x: Term) -> Term:
        self._require_real("erfinv")
        return given(positive(ONE - x * x), self._special("erfinv", x))

    def erfcinv(self, x: Term) -> Term:
        return self.erfinv(ONE - x)

    def _clear_of_poles(self, x: Term) -> Term:
        if self._numbers.is_complex:
            on_axis = SpecialFunctions(Real())._clear_of_poles(real_part(x))
            return where(nonzero(imaginary_part(x)), ONE, on_axis)
        return where(positive(x), ONE, ONE - whole(x))

    def gammaln(self, x: Term) -> Term:
        self._require_real("gammaln")
        return given(self._clear_of_poles(x), term("polygamma", -ONE, x))

    def digamma(self, x: Term) -> Term:
        return given(self._clear_of_poles(x), term("polygamma", ZERO, x))

    def polygamma(self, n: Term, x: Term) -> Term:
        value = given(self._clear_of_poles(x), term("polygamma", n, x))
        return given(nonnegative(n), given(whole(n), value))

    def gammasgn(self, x: Term) -> Term:
        self._require_real("gammasgn")
        return given(self._clear_of_poles(x), where(positive(x), ONE, term("parity", x)))

    def gamma(self, x: Term) -> Term:
        if self._numbers.is_complex:
            return given(self._clear_of_poles(x), term("special", x, data=("gamma", False)))
        return self.gammasgn(x) * exp(self.gammaln(x))

    def rgamma(self, x: Term) -> Term:
        if self._numbers.is_complex:
            value = term("special", x, data=("rgamma", False))
        else:
            value = self.gammasgn(x) * exp(-self.gammaln(x))
        return where(self._clear_of_poles(x), value, ZERO)

    def beta(self, a: Term, b: Term) -> Term:
        return self.gamma(a) * self.gamma(b) * self.rgamma(a + b)

    def betaln(self, a: Term, b: Term) -> Term:
        return self.gammaln(a) + self.gammaln(b) - self.gammaln(a + b)

    def gammainc(self, a: Term, x: Term) -> Term:
        self._require_real("gammainc")
        value = where(nonzero(x), self._special("gammainc", a, x), ZERO)
        return given(positive(a), given(nonnegative(x), value))

    def gammaincc(self, a: Term, x: Term) -> Term:
        return ONE - self.gammainc(a, x)

    def betainc(self, a: Term, b: Term, x: Term) -> Term:
        self._require_real("betainc")
        value = where(
            nonzero(x), where(nonzero(x - 1), self._special("betainc", a, b, x), ONE), ZERO
        )
        for condition in (nonnegative(ONE - x), nonnegative(x), positive(b), positive(a)):
            value = given(condition, value)
        return value

    def stdtr(self, df: Term, t: Term) -> Term:
        self._require_real("stdtr")
        # The second follows from the first, but not in a way that the provers see.
        return given(positive(df), given(positive(df + t * t), self._special("stdtr", df, t)))

    def ndtri(self, p: Term) -> Term:
        return -Real().sqrt(ONE * 2) * self.erfcinv(p * 2)

    def loggamma(self, x: Term) -> Term:
        if self._numbers.is_complex:
            return given(self._clear_of_poles(x), self._special("loggamma", x))
        return given(positive(x), self.gammaln(x))

    def _real_special(self, name: str, args: Sequence[Term], *conditions: Term) -> Term:
        self._require_real(name)
        value = self._special(name, *args)
        for condition in conditions:
            value = given(condition, value)
        return value

    def expi(self, x: Term) -> Term:
        return self._real_special("expi", [x], nonzero(x))

    def owens_t(self, h: Term, a: Term) -> Term:
        return self._real_special("owens_t", [a, h])

    def hyp1f1(self, a: Term, b: Term, x: Term) -> Term:
        return self._real_special("hyp1f1", [a, b, x], positive(b))

    def hyp2f1(self, a: Term, b: Term, c: Term, x: Term) -> Term:
        return self._real_special("hyp2f1", [a, b, c, x], positive(c), positive(ONE - x))

    def ellipk(self, m: Term) -> Term:
        return _PI * HALF * self.hyp2f1(HALF, HALF, ONE, m)

    def ellipe(self, m: Term) -> Term:
        return _PI * HALF * self.hyp2f1(-HALF, HALF, ONE, m)

    def gammainc_partial(self, a: Term, x: Term, n: Term) -> Term:
        return self._real_special("gammainc_partial", [n, a, x], positive(a), positive(x))

    def betainc_partial(self, a: Term, b: Term, x: Term, m: Term, n: Term) -> Term:
        conditions = map(positive, (a, b, x, ONE - x))
        return self._real_special("betainc_partial", [m, n, a, b, x], *conditions)

    def stdtr_partial(self, df: Term, t: Term, n: Term) -> Term:
        return self._real_special("stdtr_partial", [n, df, t], positive(df), positive(df + t * t))

    def _in_order(self, name: str, sign: int, v: Term, x: Term, n: Term) -> Term:
        return self._real_special(f"{name}_partial", [n, v, x], positive(x)) * exp(x * sign)

    iv_partial, ive_partial = partialmethod(_in_order, "iv", 0), partialmethod(_in_order, "iv", -1)
    kv_partial, kve_partial = partialmethod(_in_order, "kv", 0), partialmethod(_in_order, "kv", 1)
    jv_partial, yv_partial = partialmethod(_in_order, "jv", 0), partialmethod(_in_order, "yv", 0)

    def _first_kind(self, name: str, v: Term, x: Term) -> Term:
        """It is x**v times an entire function, unless v is whole."""
        value = switching_at(x, self._special(name, v, x))
        if v.rational is not None and v.rational.is_Integer:
            return value
        # Orders that differ by a whole number then have the very same condition.
        parts = (y for y in summands(v) if y.rational is None or not y.rational.is_Integer)
        is_whole = whole(sum(parts, ZERO))
        value = given(where(nonzero(x), ONE, where(is_whole, ONE, positive(v))), value)
        on_the_right = where(is_whole, ONE, nonnegative(x))
        return value if self._numbers.is_complex else given(on_the_right, value)

    def _second_kind(self, name: str, v: Term, x: Term) -> Term:
        clear = nonzero(x) if self._numbers.is_complex else positive(x)
        return given(clear, self._special(name, v, x))

    iv = partialmethod(_first_kind, "iv")
    jv = partialmethod(_first_kind, "jv")
    kv = partialmethod(_second_kind, "kv")
    i0, i1 = (partialmethod(_first_kind, "iv", ZERO), partialmethod(_first_kind, "iv", ONE))
    j0, j1 = (partialmethod(_first_kind, "jv", ZERO), partialmethod(_first_kind, "jv", ONE))
    k0, k1 = (partialmethod(_second_kind, "kv", ZERO), partialmethod(_second_kind, "kv", ONE))
    y0, y1 = (partialmethod(_second_kind, "yv", ZERO), partialmethod(_second_kind, "yv", ONE))

    def ive(self, v: Term, x: Term) -> Term:
        return self.iv(v, x) * exp(-Real().abs(real_part(x) if self._numbers.is_complex else x))

    def yn(self, n: Term, x: Term) -> Term:
        return self._second_kind("yv", self._numbers.trunc(n), x)
