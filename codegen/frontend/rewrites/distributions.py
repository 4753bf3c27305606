"""What the distributions of `scipy.stats` share: location, scale, support and invalid parameters.

Within the support, each distribution's own `_logpdf`, `_cdf` and so on are read, with the
corrections of `families.py`. A quantile is SciPy's own, and moves as the inverse of the cdf does.
"""

from typing import Any

import numpy as np
import scipy

from ..callbacks import derived, held, own_value, refuse
from ..context import Context
from ..stopping import stop_gradient
from ..values import Known, Value
from .families import corrected
from .table import Function, Intrinsic, overrides

_DENSITIES = {"pdf": 0.0, "logpdf": -np.inf}
# The values below and above the support.
_ENDS = {"cdf": (0.0, 1.0), "sf": (1.0, 0.0), "logcdf": (-np.inf, 0.0), "logsf": (0.0, -np.inf)}


@Intrinsic
def _family(context: Context, distribution: Value) -> Value:
    return Known(corrected(distribution.obj)) if isinstance(distribution, Known) else distribution


def _parameters(family: Any, args: Any, kwds: Any) -> Any:
    """The shapes, location and scale, and where they are valid."""
    given, loc, scale = family._parse_args(*args, **kwds)
    shapes, scale = tuple(np.asarray(shape) for shape in given), np.asarray(scale)
    return shapes, np.asarray(loc), scale, np.logical_and(family._argcheck(*shapes), scale > 0)


def _at(chosen: Any, array: Any) -> Any:
    """A vector, as a distribution's methods expect. A number stays one entry."""
    if np.ndim(array) == 0:
        return np.reshape(array, 1)
    return np.broadcast_to(array, chosen.shape)[chosen]


def _filled(inside: Any, others: Any, method: Function, z: Any, shapes: Any) -> Any:
    out = np.where(inside, np.float64(0), others)
    chosen = np.broadcast_to(inside, out.shape)
    with np.errstate(all="ignore"):
        out[chosen] = method(
            np.broadcast_to(z, out.shape)[chosen], *[_at(chosen, x) for x in shapes]
        )
    return out


def _unless_invalid(value: Any, valid: Any) -> Any:
    """A product, so that the gradient is NaN too."""
    return value * np.where(valid, 1.0, np.nan)


def _standardized(x: Any, loc: Any, scale: Any, valid: Any) -> Any:
    """NaN where the parameters are invalid."""
    return np.asarray(_unless_invalid((np.asarray(x) - loc) / scale, valid), np.float64)


def _density(name: str, outside: float) -> Function:
    def density(self: Any, x: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        shapes, loc, scale, valid = _parameters(family, args, kwds)
        z = _standardized(x, loc, scale, valid)
        inside = family._support_mask(z, *shapes) | np.isnan(z)
        found = _filled(inside, outside, getattr(family, name), z, shapes)
        with np.errstate(invalid="ignore"):
            found = (
                found / scale if outside == 0 else np.where(inside, found - np.log(scale), found)
            )
        return _unless_invalid(found, ~np.isnan(z))

    return density


def _probability(name: str, below: float, above: float) -> Function:
    def probability(self: Any, x: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        shapes, loc, scale, valid = _parameters(family, args, kwds)
        z, (low, high) = _standardized(x, loc, scale, valid), family._get_support(*shapes)
        inside, ends = np.logical_not((z <= low) | (z >= high)), np.where(z <= low, below, above)
        found = _filled(inside, ends, getattr(family, name), z, shapes)
        return _unless_invalid(found, ~np.isnan(z))

    return probability


def _quantile(name: str, inverse: str, sign: int) -> Function:
    def quantile(self: Any, q: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        shapes, loc, scale, valid = _parameters(family, args, kwds)
        q, (low, high) = np.asarray(q), family._get_support(*shapes)

        def moving(z: Any, q: Any, *shapes: Any) -> Any:
            def step(z: Any) -> Any:
                gap = q - getattr(family, inverse)(z, *shapes)
                return sign * gap / held(lambda: family._pdf(z, *shapes))

            return derived(z, step)

        if hasattr(family, "original"):
            z = own_value(getattr(family.original, name), q, *shapes)
            inside, ends = np.logical_not((z <= low) | (z >= high)), np.where(z <= low, low, high)
            z = _filled(inside, ends, moving, z, (q, *shapes))
        else:
            inside, ends = (q != 0) & (q != 1), np.where(q == (sign < 0), low, high)
            z = _filled(inside, ends, getattr(family, f"_{name}"), q, shapes)
        return _unless_invalid(z * scale + loc, valid & (q >= 0) & (q <= 1))

    return quantile


def _count(family: Any, k: Any, args: Any, kwds: Any) -> Any:
    """Nothing moves with the count, which is NaN where the parameters are invalid."""
    shapes, loc, _, valid = _parameters(family, args, kwds)
    return _unless_invalid(stop_gradient(np.asarray(k) - loc), valid), shapes


def _mass(name: str, outside: float) -> Function:
    def mass(self: Any, k: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        k, shapes = _count(family, k, args, kwds)
        inside = family._support_mask(k, *shapes) & (k == np.floor(k)) & ~np.isinf(k)
        found = _filled(inside | np.isnan(k), outside, getattr(family, name), k, shapes)
        return _unless_invalid(found, ~np.isnan(k))

    return mass


def _cumulated(name: str, below: float, above: float) -> Function:
    def cumulated(self: Any, k: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        k, shapes = _count(family, k, args, kwds)
        low, high = family._get_support(*shapes)
        is_below = (k < low) | (k == -np.inf)
        inside, ends = np.logical_not(is_below | (k >= high)), np.where(is_below, below, above)
        found = _filled(inside, ends, getattr(family, name), np.floor(k), shapes)
        return _unless_invalid(found, ~np.isnan(k))

    return cumulated


def _step(name: str) -> Function:
    def step(self: Any, q: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        shapes, loc, _, _ = _parameters(family, args, kwds)
        return own_value(getattr(family.original, name), q, *shapes) + loc

    return step


_CONTINUOUS, _DISCRETE = "scipy.stats.rv_continuous", "scipy.stats.rv_discrete"
for _name, _outside in _DENSITIES.items():
    overrides(f"{_CONTINUOUS}.{_name}")(_density(f"_{_name}", _outside))
    overrides(f"{_DISCRETE}.{_name[:-2]}mf")(_mass(f"_{_name[:-2]}mf", _outside))
for _name, _ends in _ENDS.items():
    overrides(f"{_CONTINUOUS}.{_name}")(_probability(f"_{_name}", *_ends))
    overrides(f"{_DISCRETE}.{_name}")(_cumulated(f"_{_name}", *_ends))
for _name, _inverse, _sign in [("ppf", "_cdf", 1), ("isf", "_sf", -1)]:
    overrides(f"{_CONTINUOUS}.{_name}")(_quantile(_name, _inverse, _sign))
    overrides(f"{_DISCRETE}.{_name}")(_step(_name))


@Intrinsic
def _frozen_class(context: Context, distribution: Known) -> Value:
    base, is_discrete = scipy.stats.distributions.rv_frozen, hasattr(distribution.obj, "pmf")
    return Known(next(x for x in base.__subclasses__() if hasattr(x, "pmf") == is_discrete))


@overrides(f"{_CONTINUOUS}.__call__ {_CONTINUOUS}.freeze")
def _freeze(self: Any, *args: Any, **kwds: Any) -> Any:
    frozen = object.__new__(_frozen_class(self))
    frozen.dist, frozen.args, frozen.kwds = self, args, kwds
    return frozen


def _moment(name: str, of_standard: Function) -> Function:
    def moment(self: Any, *args: Any, **kwds: Any) -> Any:
        family = _family(self)
        shapes, loc, scale, valid = _parameters(family, args, kwds)
        asked = {"moments": "mv"} if family._stats_has_moments else {}
        with np.errstate(all="ignore"):
            found = family._stats(*shapes, **asked)[name != "mean"]
            if found is None:
                refuse("SciPy finds this moment by integration; write out its formula")
            return _unless_invalid(of_standard(found, loc, scale), valid)

    return moment


overrides(f"{_CONTINUOUS}.mean")(_moment("mean", lambda mean, loc, scale: mean * scale + loc))
overrides(f"{_CONTINUOUS}.var")(_moment("var", lambda var, loc, scale: var * scale**2 + 0 * loc))
overrides(f"{_CONTINUOUS}.std")(_moment("std", lambda var, loc, scale: var**0.5 * scale + 0 * loc))
