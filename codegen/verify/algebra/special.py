"""Special functions, each known by its slope in its last argument and by a few identities.

A limit is found by putting the end point into an atom. So wherever a function is not continuous,
making its atom gives a pole.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import ANY_SIGN, HALF, ONE, POSITIVE, ZERO, Atom, Signs, Slope
from .floors import fraction
from .functions import exp, log, root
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
        *fixed, x = self.args
        if any(slope(arg) != 0 for arg in fixed):
            raise OutOfReach(f"{self.name} has a derivative in its last argument only")
        if self.name in _BESSEL:
            below, above = (_bessel(ring, self.name, fixed[0] + k, x, self.side) for k in (-1, 1))
            a, b = _BESSEL[self.name]
            return ring.product((a * below + b * above) / 2, slope(x))
        return ring.product(_SLOPES[self.name](ring, *self.args), slope(x))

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


_SLOPES: dict[str, Callable[..., Expr]] = {
    "gammainc": _gamma_density,
    "betainc": _beta_density,
    "stdtr": _t_density,
    "erfinv": _erfinv_slope,
    # Of a complex argument, and away from the poles of gamma.
    "gamma": lambda ring, z: ring.product(special(ring, "gamma", [z]), polygamma(ring, ZERO, z)),
    "rgamma": lambda ring, z: -ring.product(special(ring, "rgamma", [z]), polygamma(ring, ZERO, z)),
}
