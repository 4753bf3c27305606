"""Holds one compiled program against Python's own run of it, and against its differences."""

import copy
import re
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import vjpgen

from .arguments import calls, leaves, mapped
from .programs import PARAMETERS, Author, load
from .themes import REFUSALS, Theme, theme_of

WRT = PARAMETERS[:4]
_SHAPES = {"x": "d", "M": "d d", "s": ""}


@dataclass
class Verdict:
    """`counts` says what became of the calls, and `fault` what was wrong, if anything."""

    source: str
    compiled: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    fault: str = ""


def flat(tree: Any) -> Any:
    return np.concatenate([np.ravel(np.asarray(x, float)) for x in leaves(tree)])


def random_like(rng: np.random.Generator, tree: Any) -> Any:
    """A direction, in which a count does not move."""
    return mapped(lambda x: 0 if type(x) is int else rng.uniform(-1, 1, np.shape(x)), tree)


def inner(gradient: Any, direction: Any) -> float:
    products = mapped(lambda v, g: 0 if type(v) is int else np.sum(g * v), direction, gradient)
    return float(sum(leaves(products)))


def smooth_slope(function: Callable[[Any], Any], point: Any, direction: Any) -> Any:
    """The slope, flattened, or None unless it is the same from both sides and for two steps."""

    def at(distance: float) -> Any:
        def moved(x: Any, v: Any) -> Any:
            return x if type(x) is int else x + distance * (v if np.ndim(v) else float(v))

        return flat(function(mapped(moved, point, direction)))

    here = at(0.0)
    right, left, far = ((4 * at(h) - at(2 * h) - 3 * here) / (2 * h) for h in (1e-5, -1e-5, 3e-5))
    agree = all(np.allclose(right, other, rtol=2e-7, atol=2e-7) for other in (left, far))
    return (right + left) / 2 if agree else None


def _widened(x: Any) -> Any:
    return x.astype(float) if getattr(x, "dtype", None) == np.float32 else x


def _close(what: str, got: Any, expected: Any, tolerance: float) -> None:
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, err_msg=what)


class _Trial:
    """A program, and a twin without float32 whose differences can be trusted."""

    def __init__(self, seed: int, verdict: Verdict, folder: Path, target: str) -> None:
        self.theme, self.rng = theme_of(seed), np.random.default_rng(seed)
        self.module = self.twin = load(verdict.source, folder, f"program{seed}")
        if self.theme is Theme.DTYPES:
            self.twin = load(verdict.source.replace("float32", "float64"), folder, f"twin{seed}")
        self.name = "total" if self.rng.random() < 0.5 else "function"
        shapes = _SHAPES if self.rng.random() < 0.3 else None
        function = getattr(self.module, self.name)
        self.model = vjpgen.compile(function, WRT, shapes=shapes, allow_unused=True, target=target)
        self.general = self.model._module
        self.rounding, self.tolerance = (
            (1e-4, 2e-3) if self.theme is Theme.DTYPES else (1e-10, 3e-6)
        )

    def outputs(self, what: str, got: Any, expected: Any) -> None:
        for mine, theirs in zip(leaves(got), leaves(expected), strict=True):
            mine, theirs = np.asarray(mine), np.asarray(theirs)
            forms = [(x.shape, x.dtype) for x in (mine, theirs)]
            assert forms[0] == forms[1], f"{what} gives {forms[0]} for {forms[1]}"
            _close(what, mine, theirs, self.rounding)

    def call(self, point: Any, others: Any) -> str:
        """What became of one call. A fault raises."""
        if self.theme is Theme.STATE:
            self.module.WEIGHTS[:] = self.rng.uniform(-1, 1, 3)
            vars(self.module)["GAIN"] = self.rng.random()
        given = copy.deepcopy((*point, *others))
        try:
            expected = getattr(self.module, self.name)(*copy.deepcopy(given))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            return self.refusal(given, error)
        for x in leaves(given):
            if type(x) is np.ndarray and self.theme is not Theme.STATE:
                x.flags.writeable = False
        self.outputs("forward", self.model.forward(*given), expected)
        value, pullback = self.model.vjp(*given)
        self.outputs("vjp", value, expected)
        for x in leaves((given, value)) if self.theme is Theme.STATE else ():
            if isinstance(x, np.ndarray):
                x[...] = 1
        if not np.isfinite(flat(expected)).all():
            return "not finite"
        return self.derivatives(point, others, expected, pullback)

    def refusal(self, given: Any, error: Exception) -> str:
        try:
            self.model.forward(*given)
        except Exception:
            return "both raise"
        # A list or a table may stand for an array where Python would not take it for one.
        assert self.theme is Theme.KINDS, f"only the original raises: {error!r}"
        return "taken as an array"

    def derivatives(self, point: Any, others: Any, value: Any, pullback: Any) -> str:
        def original(at: Any) -> Any:
            return getattr(self.twin, self.name)(*at, *mapped(_widened, copy.deepcopy(others)))

        model, g, direction = self.model, random_like(self.rng, value), random_like(self.rng, point)
        gradients = pullback(g)
        np.testing.assert_equal(pullback(g), gradients, "a second call of the pullback")
        arrays = [x for x in leaves(gradients) if isinstance(x, np.ndarray)]
        views = (x for x in arrays if isinstance(x.base, np.ndarray) or not x.flags.writeable)
        assert not [*views], "a gradient is a view"
        assert len(set(map(id, arrays))) == len(arrays), "two gradients are one array"
        wide = mapped(_widened, point)
        slope = smooth_slope(original, wide, direction)
        if slope is None or not np.allclose(flat(original(wide)), flat(value), 1e-4, 1e-4):
            return "not smooth"
        scale = self.tolerance * max(1.0, np.abs(slope).max())
        _close("the pullback", inner(gradients, direction), flat(g) @ slope, scale)
        if self.theme not in (Theme.KINDS, Theme.STATE):
            out, general = self.general["vjp"](*point, *others)
            self.outputs("the general source", out, value)
            _close("the general source", inner(general(g), direction), flat(g) @ slope, scale)
        _close("jvp", flat(model.jvp(direction, *point, *others)[1]), slope, scale)
        if self.name == "function":
            return "right"
        total, gradients = model.value_and_grad(*point, *others)
        self.outputs("value_and_grad", total, value)
        _close("value_and_grad", inner(gradients, direction), slope[0], scale)
        if self.theme is not Theme.DTYPES:
            curvature = smooth_slope(lambda at: model.grad(*at, *others), point, direction)
            if curvature is not None:
                _close("hvp", flat(model.hvp(direction, *point, *others)), curvature, scale)
        return "right"


def judge(seed: int, folder: Path, target: str = "numpy") -> Verdict:
    theme = theme_of(seed)
    verdict = Verdict(Author(seed, theme).function())

    def note(error: Exception, call: Any = None) -> None:
        is_refusal = isinstance(error, ValueError | TypeError) and theme in REFUSALS
        if is_refusal and re.search(REFUSALS[theme], str(error)):
            verdict.counts["refused" if call else "not compiled"] += 1
        elif not verdict.fault:
            shown = "".join(traceback.format_exception(error, limit=-3))
            verdict.fault = f"seed {seed} ({theme.name}), called with {call}:\n{shown}"

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "a kernel does not compile")
        try:
            trial = _Trial(seed, verdict, folder, target)
            verdict.compiled = trial.model.source
        except Exception as error:
            note(error)
            return verdict
        for call in calls(trial.rng, theme):
            try:
                verdict.counts[trial.call(*call)] += 1
            except Exception as error:
                note(error, call)
    return verdict
