"""Judges a mutant that passed, in plain float64. Of the verifier it borrows only the inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from vjpgen.code_checks import running, tangents
from vjpgen.verify import verify
from vjpgen.verify.numeric import points, search

Case = dict[str, Any]

_CALLS = 120
_NEARBY = 64
_STENCIL = {1: 45 / 60, 2: -9 / 60, 3: 1 / 60}  # central, of order six


def _several(gradients: Any) -> Any:
    return gradients if isinstance(gradients, tuple | list) else (gradients,)


@dataclass(frozen=True)
class _Point:
    """What the original gives along some moves, and the slope there if the forward is smooth."""

    call: Case
    g: Any
    moves: dict[str, Any]
    expected: Any
    slope: float | None


class Judge:
    """Holds a mutant against differences of the original's forward, and against the original.

    The second also sees kinks, where a mutant must give the same value or another subgradient.
    """

    def __init__(self, found: verify.Verification, original: running.Loaded) -> None:
        self._subject, self._original = found.subject, original
        self._random = np.random.default_rng(0)
        drawn = search.trials(found.subject, found.cases, _CALLS)
        calls = [(running.with_dtypes(x.call, np.dtype(float)), x.g) for x in drawn]
        with running.quietly():
            every = (self._point(y, g) for x, g in calls for y in (x, self._blurred(x)))
            self._points = [point for point in every if point]

    def _like(self, x: Any) -> Any:
        real, imaginary = self._random.normal(size=(2, *np.shape(x)))
        return np.asarray(real + 1j * imaginary if np.iscomplexobj(x) else real)

    def _run(self, module: running.Loaded, function: str, call: Case, *first: Any) -> Any:
        args, keywords = running.spread(
            self._subject.program.rule, points.converted(self._subject, call, np.copy)
        )
        return module[function](*first, *args, **keywords)

    def _numbers(
        self, module: running.Loaded, call: Case, g: Any, moves: dict[str, Any]
    ) -> Iterator[Any]:
        """The loss, then its slope along the moves by each of the module's functions."""
        out, pullback = self._run(module, "vjp", call)
        yield from (np.vdot(g, x).real for x in (out, self._run(module, "forward", call)))
        for found in (pullback(g.copy()), self._run(module, "backward", call, g.copy())):
            pairs = zip(_several(found), moves.values(), strict=True)
            yield sum(np.vdot(*pair).real for pair in pairs)
        if tangents.has_jvp(module) and tangents.has_jvp(self._original):
            directions = tuple(moves.values())
            bare = len(moves) == 1 and not self._subject.program.rule.variadic
            yield np.vdot(
                g, self._run(module, "jvp", call, directions[0] if bare else directions)[1]
            ).real

    def _difference(self, call: Case, g: Any, moves: dict[str, Any], step: float) -> float:
        def loss(distance: float) -> float:
            arrays = {x: y + distance * moves[x] for x, y in self._subject.inputs(call).items()}
            point = points.with_inputs(self._subject, call, arrays)
            return float(np.vdot(g, self._run(self._original, "forward", point)).real)

        return sum(w * (loss(k * step) - loss(-k * step)) for k, w in _STENCIL.items()) / step

    def _blurred(self, call: Case) -> Case:
        return points.converted(self._subject, call, lambda x: np.asarray(x + self._like(x) / 9))

    def _point(self, call: Case, g: Any) -> _Point | None:
        moves = {name: self._like(x) for name, x in self._subject.inputs(call).items()}
        try:
            expected = np.array([*self._numbers(self._original, call, g, moves)])
        except (ArithmeticError, ValueError):
            return None
        if not np.all(np.abs(expected) < 1e4):  # rounding would hide what is asked
            return None
        try:
            coarse, fine = (self._difference(call, g, moves, step) for step in (1e-3, 1e-4))
        except (ArithmeticError, ValueError):
            return _Point(call, g, moves, expected, None)
        # At a kink, central differences agree on the mean of two slopes; the original shows that.
        smooth = np.allclose([coarse, expected[2]], fine, rtol=1e-7, atol=1e-7)
        return _Point(call, g, moves, expected, fine if smooth else None)

    def _is_subgradient(self, mutant: running.Loaded, point: _Point) -> bool:
        """Whether it gives another mean of the gradients nearby, where the rule states none."""
        got = np.array([*self._numbers(mutant, point.call, point.g, point.moves)])
        consistent = np.allclose(got[:2], point.expected[:2]) and np.allclose(got[2:], got[2])
        if self._subject.kinks or not consistent or not np.isfinite(got).all():
            return False
        # One output at a time, since few points nearby cannot surround many kinks.
        singles = np.diag(np.ravel(point.g)).reshape(-1, *np.shape(point.g))
        both = (
            (g, *(self._gradient(x, point.call, g) for x in (mutant, self._original)))
            for g in singles
        )
        differing = [(g, x) for g, x, y in both if not np.allclose(x, y, rtol=1e-12, atol=1e-12)]
        return bool(differing) and all(self._is_a_mean(point.call, *x) for x in differing[:2])

    def _gradient(self, module: running.Loaded, call: Case, g: Any) -> Any:
        found = self._run(module, "backward", call, np.array(g))
        parts = np.concatenate([np.ravel(x) for x in _several(found)])
        return np.concatenate([parts.real, parts.imag])

    def _is_a_mean(self, call: Case, g: Any, claimed: Any) -> bool:
        inputs = self._subject.inputs(call)
        real, imaginary = np.split(claimed / (np.abs(claimed).max() or 1), 2)
        parts = np.split(real + 1j * imaginary, np.cumsum([x.size for x in inputs.values()]))

        def beside(lean: float) -> Any:
            arrays = {}
            for (name, x), part in zip(inputs.items(), parts, strict=False):
                along = (part if np.iscomplexobj(x) else part.real).reshape(x.shape)
                arrays[name] = np.asarray(x + (self._like(x) + lean * along) * 1e-9)
            return self._gradient(
                self._original, points.with_inputs(self._subject, call, arrays), g
            )

        nearby = np.array([beside(0) for _ in range(_NEARBY)])
        scale = np.abs(nearby).max() + 1e-9
        if not np.isfinite(nearby).all() or np.ptp(nearby, 0).max() < 1e-5 * scale:
            return False  # it is smooth here
        is_round = len(np.unique((nearby / scale).round(4), axis=0)) > _NEARBY / 2
        if is_round:  # chance seldom finds the part of a curved hull that the claim lies on
            nearby = np.vstack([nearby, *(beside(lean) for lean in (300, -300) * (_NEARBY // 2))])
        gaps = (nearby - claimed).T / scale
        _, distance = nnls(np.vstack([gaps, np.ones(len(nearby))]), [*np.zeros(len(gaps)), 1])
        return bool(distance < (0.02 if is_round else 1e-6))  # chords fall short of a circle

    def _is_rounding(self, mutant: running.Loaded, point: _Point) -> bool:
        """Whether the gap is slight, and erratic as g is scaled or the inputs' last digits change.

        A slight error scales with g, and beside the point it is the same or gone.
        """

        def gap(call: Case, scale: float) -> Any:
            got, expected = (
                np.array([*self._numbers(x, call, np.asarray(point.g * scale), point.moves)])
                for x in (mutant, self._original)
            )
            return (got - expected[: len(got)]) / scale

        def shaken(x: Any) -> Any:
            return np.asarray(x + self._like(x) * 1e-14)

        scaled = np.array([gap(point.call, x) for x in (1, 1.1, 1.23, 1.37, 1.59, 1.71, 1.93)])
        sizes = np.abs(scaled).max(0)
        if not np.all(sizes < 1e-6):
            return False
        beside = np.array(
            [gap(points.converted(self._subject, point.call, shaken), 1) for _ in range(16)]
        )
        flips = (beside.min(0) < -sizes / 10) & (beside.max(0) > sizes / 10)
        flips &= np.abs(beside).max(0) < 10 * sizes
        return bool(np.all((sizes < 1e-10) | (np.ptp(scaled, 0) > sizes / 10) | flips))

    def _is_wrong_at(self, mutant: running.Loaded, point: _Point) -> bool:
        try:
            got = np.array([*self._numbers(mutant, point.call, point.g, point.moves)])
        except Exception as error:
            # A rule may refuse None or several axes, and its verdict then says so.
            refuses = self._subject.has_other_than_one_axis(point.call)
            return not (refuses and isinstance(error, TypeError))
        if not np.allclose(got, point.expected[: len(got)], rtol=1e-10, atol=1e-10):
            return not (self._is_subgradient(mutant, point) or self._is_rounding(mutant, point))
        return point.slope is not None and not np.allclose(got[2:], point.slope, 1e-6, 1e-6)

    def fault(self, mutant: running.Loaded) -> str | None:
        with running.quietly():
            wrong = (x for x in self._points if self._is_wrong_at(mutant, x))
            return next((points.show_call(x.call, x.g) for x in wrong), None)
