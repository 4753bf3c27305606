"""Special functions, each known by its slopes and by a few identities.

A limit is found by putting the end point into an atom. So wherever a function is not continuous,
making its atom gives a pole.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import ANY_SIGN, HALF, ONE, POSITIVE, ZERO, Atom, Signs, Slope
from .floors import fraction
from .functions import call, exp, log, root
from .gamma import may_divide_by, polygamma
from .leaves import Pi
from .monomials import Expr
from .ring import Change, Ring

# The signs in f'(v) = (a * f(v - 1) + b * f(v + 1)) / 2.
# With them, a * f(v - 1) - b * f(v + 1) = 2 * v / x * f(v).
_BESSEL = {"iv": (1, 1), "jv": (1, -1), "kv": (-1, -1), "yv": (1, -1)}
_MOST_SHIFTS = 4


@dataclass(frozen=True)
class Special(Atom):
    """`side` is that of a complex Bessel function's branch cut, and otherwise 0."""

    name: str
    args: tuple[Expr, ...]
    side: int
    solvable = False

    def children(self) -> tuple[Expr, ...]:
        return self.args

    def rebuilt(self, change: Change) -> Expr:
        return special(change.ring, self.name, [*map(change, self.args)], change.side(self.side))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        slopes = [(place, slope(arg)) for place, arg in enumerate(self.args)]
        return sum((ring.product(self._partial(ring, i), x) for i, x in slopes if x != 0), ZERO)

    def _partial(self, ring: Ring, place: int) -> Expr:
        """A function with _partial in its name takes an order for each shape, and then those."""
        name, (*fixed, x) = self.name.removesuffix("_partial"), self.args
        count = len(fixed) // 2 if name != self.name else 0
        orders, shapes = fixed[:count] or [ZERO] * len(fixed), fixed[count:]
        if place < len(fixed):
            if name == "owens_t":
                return _owens_integrand(ring, *self.args)
            if place < count or name not in (*_SCORES, *_BESSEL) or (name in _BESSEL and not count):
                raise OutOfReach(f"{self.name} has no derivative in this argument")
            orders[place - count] += 1
            return special(ring, f"{name}_partial", [*orders, *shapes, x])
        if name in _BESSEL:
            beside = ([*fixed[:-1], fixed[-1] + k, x] for k in (-1, 1))
            below, above = (special(ring, self.name, args, self.side) for args in beside)
            a, b = _BESSEL[name]
            return (a * below + b * above) / 2
        if not count:
            return _SLOPES[name](ring, *self.args)
        if sorted(orders, key=str) != [*[ZERO] * (count - 1), ONE]:
            raise OutOfReach(f"of {self.name}, only the first derivatives have known slopes")
        score = _SCORES[name](ring, *shapes, x)[orders.index(ONE)]
        return ring.product(_SLOPES[name](ring, *shapes, x), score)

    def signs(self, ring: Ring) -> Signs:
        return POSITIVE if self.name == "stdtr" else ANY_SIGN


def special(ring: Ring, name: str, args: Sequence[Expr], side: int = 0) -> Expr:
    x = args[-1]
    if name in _BESSEL:
        return _bessel(ring, name, args[0], x, side)
    if name in ("gammainc", "betainc", "erfinv") and x == 0:
        return ZERO
    if name == "betainc" and x == 1:
        return ONE
    if name == "erfinv" and ring.nonzero(1 - ring.product(x, x)) == 0:
        return ring.at_pole()
    return ring.atom(Special(name, tuple(args), 0))


def _bessel(ring: Ring, name: str, order: Expr, x: Expr, side: int) -> Expr:
    """Where it can, the recurrence brings the constant in the order to between 0 and 2."""
    shift, (a, b) = order.as_coeff_Add()[0], _BESSEL[name]
    if ring.nonzero(x) == 0:
        if name in ("kv", "yv"):
            return ring.at_pole()
        if ring.sign(order) == 1 or ring.nonzero(fraction(ring, order)) == 0:
            return ONE - ring.nonzero(order)
        if ring.sign(order) == -1 and ring.nonzero(fraction(ring, order)) == 1:
            return ring.at_pole()
    if order.is_Integer and order < 0:
        return (a * b) ** order * _bessel(ring, name, -order, x, side)
    if 0 <= shift < 2 or abs(shift) > _MOST_SHIFTS or not may_divide_by(ring, x):
        return ring.atom(Special(name, (order, x), side))
    way = 1 if shift < 0 else -1
    near, far = (_bessel(ring, name, order + k * way, x, side) for k in (1, 2))
    middle = ring.product(2 * (order + way), ring.power(x, -ONE), near)
    return a * b * far + (a if shift < 0 else -b) * middle


def _log_beta(ring: Ring, a: Expr, b: Expr) -> Expr:
    return polygamma(ring, -ONE, a) + polygamma(ring, -ONE, b) - polygamma(ring, -ONE, a + b)


def _gamma_density(ring: Ring, a: Expr, x: Expr) -> Expr:
    return exp(ring, ring.product(a - 1, log(ring, x)) - x - polygamma(ring, -ONE, a))


def _beta_density(ring: Ring, a: Expr, b: Expr, x: Expr) -> Expr:
    powers = ring.product(a - 1, log(ring, x)) + ring.product(b - 1, log(ring, 1 - x))
    return exp(ring, powers - _log_beta(ring, a, b))


def _t_density(ring: Ring, df: Expr, t: Expr) -> Expr:
    spread = log(ring, df + ring.product(t, t)) - log(ring, df)
    power = ring.product(-(df + 1) / 2, spread)
    return exp(ring, power - log(ring, df) / 2 - _log_beta(ring, df / 2, HALF))


def _erfinv_slope(ring: Ring, y: Expr) -> Expr:
    x = special(ring, "erfinv", [y])
    return ring.product(HALF, root(ring, ring.atom(Pi()), HALF), exp(ring, ring.product(x, x)))


def _gamma_scores(ring: Ring, a: Expr, x: Expr) -> list[Expr]:
    return [log(ring, x) - polygamma(ring, ZERO, a)]


def _beta_scores(ring: Ring, a: Expr, b: Expr, x: Expr) -> list[Expr]:
    both = polygamma(ring, ZERO, a + b)
    return [_gamma_scores(ring, *pair)[0] + both for pair in ((a, x), (b, 1 - x))]


def _t_scores(ring: Ring, df: Expr, t: Expr) -> list[Expr]:
    wide = df + ring.product(t, t)
    step = polygamma(ring, ZERO, (df + 1) / 2) - polygamma(ring, ZERO, df / 2)
    return [(step - log(ring, wide) + log(ring, df) + 1 - _over(ring, df + 1, wide)) / 2]


def _over(ring: Ring, top: Expr, bottom: Expr) -> Expr:
    return ring.product(top, ring.power(bottom, -ONE))


def _owens_integrand(ring: Ring, a: Expr, h: Expr) -> Expr:
    wide = 1 + ring.product(a, a)
    return _over(
        ring, exp(ring, -ring.product(h, h, wide) / 2), 2 * ring.product(ring.atom(Pi()), wide)
    )


def _owens_slope(ring: Ring, a: Expr, h: Expr) -> Expr:
    root_2, root_pi = root(ring, 2 * ONE, HALF), root(ring, ring.atom(Pi()), HALF)
    spread = call(ring, "erf", ring.product(a, h, root_2) / 2, 0)
    top = ring.product(exp(ring, -ring.product(h, h) / 2), spread)
    return -_over(ring, top, 2 * ring.product(root_2, root_pi))


def _hypergeometric_slope(ring: Ring, *args: Expr) -> Expr:
    *upper, lower, x = args
    raised = special(ring, f"hyp{len(upper)}f1", [*(p + 1 for p in (*upper, lower)), x])
    return _over(ring, ring.product(*upper, raised), lower)


# The derivatives of a density's logarithm, in each of its shapes.
_SCORES: dict[str, Callable[..., list[Expr]]] = {
    "gammainc": _gamma_scores,
    "betainc": _beta_scores,
    "stdtr": _t_scores,
}
# In the last argument.
_SLOPES: dict[str, Callable[..., Expr]] = {
    "gammainc": _gamma_density,
    "betainc": _beta_density,
    "stdtr": _t_density,
    "erfinv": _erfinv_slope,
    "expi": lambda ring, x: _over(ring, exp(ring, x), x),
    "owens_t": _owens_slope,
    "hyp1f1": _hypergeometric_slope,
    "hyp2f1": _hypergeometric_slope,
    # Of a complex argument, and away from the poles of gamma.
    "loggamma": lambda ring, z: polygamma(ring, ZERO, z),
    "gamma": lambda ring, z: ring.product(special(ring, "gamma", [z]), polygamma(ring, ZERO, z)),
    "rgamma": lambda ring, z: -ring.product(special(ring, "rgamma", [z]), polygamma(ring, ZERO, z)),
}
