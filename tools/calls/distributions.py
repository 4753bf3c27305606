"""python -m tools.calls.distributions [--only PATTERN]. Prints what is not right, then counts.

Each method of each distribution is compiled, and held entry by entry against SciPy's values and
their differences: in the bulk, in both tails down to 1e-12, and outside the support.
"""

import argparse
import re
import sys
import warnings
from collections import Counter
from typing import Any

import numpy as np
from scipy import stats

import vjpgen

from .everyday import function_of

# Whole numbers stay fixed. A shape of 0.0 is one at which SciPy's formula switches.
_LISTED = """norm; lognorm 0.7; expon; gamma 2.3; gamma 0.6; beta 2.3 1.6; t 4.5; chi2 3.4; chi 3.4
    f 5.5 7.2; uniform; laplace; cauchy; logistic; weibull_min 1.7; weibull_max 1.7; gumbel_r
    gumbel_l; genextreme 0.0; genextreme -0.3; genpareto 0.0; genpareto 0.4; pareto 2.6; lomax 2.6
    invgamma 3.1; invgauss 0.8; halfnorm; halfcauchy; rayleigh; maxwell; truncnorm -0.8 1.9
    truncnorm 9.0 12.0; skewnorm 0.0; skewnorm 2.5; vonmises 2.2; triang 0.4; nakagami 1.8; fisk 3.1
    gennorm 1.5; exponnorm 1.3; loguniform 0.5 4.0; gompertz 0.9; rice 1.4; betaprime 2.3 3.6
    burr12 2.1 1.7; powerlaw 1.7; johnsonsu 0.6 1.4; bernoulli 0.3; binom 40 0.3; poisson 6.5
    nbinom 3.5 0.4; geom 0.2; betabinom 12 2.3 1.6"""
CASES = [case.strip() for case in re.split("[;\n]", _LISTED)]
METHODS = ("logpdf", "pdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf")
_LEVELS = np.array([1e-12, 1e-5, 0.1, 0.45])
_LOC, _SCALE = 0.0, 1.25


def _points(frozen: Any, method: str) -> Any:
    # Where SciPy takes a tail from 1, its values have too few digits there for differences.
    if method in ("ppf", "isf"):
        is_rounded = method == "isf" and abs(frozen.sf(frozen.isf(1e-12)) / 1e-12 - 1) > 1e-7
        return np.concatenate([_LEVELS[int(is_rounded) :], 1 - _LEVELS[1:]])
    is_rounded = method == "logsf" and not {"_sf", "_logsf"} & vars(type(frozen.dist)).keys()
    inner = np.concatenate([frozen.ppf(_LEVELS), frozen.isf(_LEVELS[is_rounded:])])
    low, high = frozen.support()
    if not hasattr(frozen, "pmf"):  # differences need room beside an end that is not at 0
        inner = inner[(np.abs(inner - high) > 1e-4) & (np.abs(inner - low) > 1e-4 * abs(low))]
    return np.concatenate([inner, [x for x in (low - 1, high + 1) if np.isfinite(x)]])


def _differences(function: Any, args: list[Any], place: int, step: Any) -> Any:
    def at(k: int) -> Any:
        moved = [x + k * step * (i == place) for i, x in enumerate(args)]
        return np.nan_to_num(function(*moved), neginf=0)

    return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)


def compare(case: str, method: str) -> None:
    """Raises AssertionError if a value or a gradient is wrong."""
    name, *words = case.split()
    family, shapes = getattr(stats, name), [float(word) for word in words]
    is_discrete = isinstance(family, stats.rv_discrete)
    method = method.replace("pdf", "pmf") if is_discrete else method
    given = [*shapes, *[_LOC, _SCALE] * (not is_discrete)]
    x, is_quantile = _points(family(*given), method), method in ("ppf", "isf")
    ends = (0, 1) if is_quantile else family.support(*given)
    args = [x, *(np.full(x.shape, value) for value in given)]
    names = "ABRSX"[: len(args)]
    function, _ = function_of(f"stats.{name}.{method}({', '.join(names)})")
    fixed = {i + 1 for i, word in enumerate(words) if "." not in word} | (
        {0} if is_discrete else set()
    )
    moving = tuple(i for i in range(len(args)) if i not in fixed)
    expected = function(*args)
    out, pullback = vjpgen.compile(function, moving, allow_unused=is_discrete and is_quantile).vjp(
        *args
    )
    np.testing.assert_allclose(out, expected, 1e-9, 1e-15, err_msg="the value")
    if is_discrete and is_quantile:
        assert not np.any(pullback(np.ones(x.shape))), "the slope of a step"
        return
    sizes = np.nan_to_num(np.abs(expected), posinf=0) + (is_discrete and "log" in method)
    room = np.minimum(np.abs(x - ends[0]), np.abs(x - ends[1])).clip(0, np.abs(x) + 1)
    for place, gradient in zip(moving, pullback(np.ones(x.shape)), strict=True):
        is_shift = place == 0 or (place == len(shapes) + 1 and not is_quantile)
        steps = 4.0 ** -np.arange(2, 16)[:, None] * (room if is_shift else np.ones(x.shape))
        slopes = np.array([_differences(function, args, place, step) for step in steps])
        rounding = 1e-15 * sizes / steps[1:]
        noise = np.abs(np.diff(slopes, axis=0)) + rounding
        noise[np.isnan(noise) | ((slopes[1:] == 0) & slopes.any(0))] = np.inf
        best = np.argmin(noise, 0), np.arange(len(x))
        gaps, allowed = (
            np.abs(gradient - slopes[1:][best]),
            1e-6 * np.abs(gradient) + 9 * noise[best],
        )
        wrong = ~(gaps <= allowed) | ~np.isfinite(gradient)
        assert not wrong.any(), (
            f"in argument {place} at {x[wrong]}: {gradient[wrong]}, not {slopes[1:][best][wrong]}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tools.calls.distributions", description=__doc__
    )
    parser.add_argument("--only", default="", help="a pattern for lines such as 'gamma 2.3 cdf'")
    only, counts = parser.parse_args().only, Counter[str]()
    warnings.simplefilter("ignore")
    for case, method in ((case, method) for case in CASES for method in METHODS):
        if re.search(only, f"{case} {method}"):
            try:
                compare(case, method)
                counts["right"] += 1
            except (AssertionError, vjpgen.CompileError) as error:
                verdict = "wrong" if isinstance(error, AssertionError) else "refused"
                counts[verdict] += 1
                print(
                    f"{verdict}: {case} {method}: {' '.join(str(error).split())[:400]}", flush=True
                )
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
