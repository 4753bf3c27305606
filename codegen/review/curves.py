"""An elementwise rule's value, slope and rounding error, as one input varies."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from ..code_checks.precisions import FLOAT32, FLOAT64, Precision, binary
from ..code_checks.running import Loaded, by_key, gradient_key, in_precision, quietly, spread
from ..ir.graph import Block
from ..registry.rule import ANY_OTHER, REQUIRED, Rule
from ..registry.spec import ParamKind
from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.arrays import as_array
from ..verify.numeric.machine import NumericMachine
from ..verify.numeric.points import NO_VALUE, converted, rule_at
from .dossier import Dossier

DECADES = range(-6, 3)

_REACHES = (8, 80, 800)  # of the search for where a function varies
_SEARCH_POINTS, _FEWEST_POINTS, _HALVINGS = 257, 96, 40
_MAGNITUDES = np.logspace(DECADES[0], DECADES[-1], 33).astype(np.float32).astype(float)
_WIDELY = np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES])
_DIGITS_TO_DRAW = 20
_DIGITS_TO_JUDGE = 150  # exp(-200) must survive beside 1
_ORDINARY = (0.5, 1.5, 3.0, -0.5)
_MOST_SETTINGS = 36


@dataclass(frozen=True)
class Curves:
    """`fixed` holds the other arguments. NaN marks a point with nothing to draw.

    The value and the slope at `x` are the module's, and `jumps` marks the steps of each that are
    not continuous. An error at `wide_x` is the larger of those of the output and the gradient,
    relative to their true values.
    """

    input: str
    fixed: dict[str, Any]
    x: Array
    value: Array
    slope: Array
    jumps: tuple[Array, Array]
    wide_x: Array
    errors: dict[str, Array]


def _options(rule: Rule, name: str, turn: int) -> list[Any]:
    default, param = rule.signature.parameters[name].default, rule.params.get(name)
    ordinary = [*_ORDINARY[turn % 3 :], *_ORDINARY[: turn % 3]]
    if not param or param.kind is ParamKind.ARRAY:
        return [float(default), *ordinary] if type(default) in (int, float) else ordinary
    if default is not REQUIRED:
        return [default]
    if param.kind in (ParamKind.FLAG, ParamKind.MASK):
        return [True, False]
    if param.kind in (ParamKind.INTEGER, ParamKind.SIZE):
        return [2, 1]
    return [x for x in param.choices if x != ANY_OTHER] or ordinary


def _settings(rule: Rule, varied: str) -> Iterator[Case]:
    """Values for the other arguments, with the fewest departures from the first choices first."""
    options = {x: _options(rule, x, i) for i, x in enumerate(rule.arguments) if x != varied}
    free = [name for name, values in options.items() if len(values) > 1]
    for count in range(len(_ORDINARY) * len(free) + 1):
        for moved in combinations_with_replacement(free, count):
            if all(moved.count(name) < len(options[name]) for name in free):
                yield {name: values[moved.count(name)] for name, values in options.items()}


def _where_possible(function: Callable[[Array], Array], x: Array, rows: int) -> Array:
    """Rows of values along `x`. A point at which the function fails costs only itself."""
    try:
        return function(x)
    except NO_VALUE:
        if len(x) < 2:
            return np.full((rows, len(x)), np.nan)
        return np.hstack([_where_possible(function, half, rows) for half in np.array_split(x, 2)])


class _Sweep:
    def __init__(self, subject: Subject, module: Loaded, varied: str, fixed: Case) -> None:
        self._subject, self._module, self._varied, self._fixed = subject, module, varied, fixed

    def _call(self, x: Array) -> Case:
        given = {**self._fixed, self._varied: x}
        return {name: given[name] for name in self._subject.rule.arguments}

    def _holds(self, x: Array, graphs: Sequence[Block], test: Callable[[Any], Any]) -> Array:
        def outcomes(x: Array) -> Array:
            machine, holds = NumericMachine(strict=True), np.ones(x.shape, bool)
            args = list(converted(self._subject, self._call(x), binary).values())
            for graph in graphs:
                found = np.broadcast_to(as_array(machine.run(graph, args)[0]), x.shape)
                holds &= np.array([bool(test(entry)) for entry in found], bool)
            return holds[None]

        with mp.workdps(_DIGITS_TO_DRAW):
            return np.asarray(_where_possible(outcomes, x, 1)[0] == 1)

    def in_domain(self, x: Array) -> Array:
        return self._holds(x, self._subject.domain, bool) if self._subject.domain else x == x

    def is_defined(self, x: Array) -> Array:
        defined = self.in_domain(x)
        defined[defined] = self._holds(x[defined], [self._subject.definition], mp.isfinite)
        return defined

    def computed(self, x: Array, precision: Precision = FLOAT64) -> Array:
        """The value above the slope."""
        subject = self._subject
        call = converted(subject, self._call(x), lambda y: in_precision(y, precision.dtype))
        args, keywords = spread(subject.rule, call)
        out, pullback = self._module["vjp"](*args, **keywords)
        gradients = by_key(list(subject.inputs(call)), pullback(np.ones_like(out)))
        return np.stack([out, gradients[gradient_key(self._varied)]])

    def drawn(self, x: Array, kept: Array) -> Array:
        found = self.computed(x)
        return np.where(kept & np.isfinite(found) & np.isrealobj(found), found.real, np.nan)

    def errors(self, x: Array) -> Array:
        """Those in float32 above those in float64. Where all is 0, there is nothing to judge."""
        with mp.workdps(_DIGITS_TO_JUDGE):
            call = converted(self._subject, self._call(x), binary)
            out, gradients = rule_at(self._subject, call, binary(np.ones(x.shape)))
            true = np.stack([out, gradients[self._varied]])
            each = np.vectorize(_error, [float], excluded={2})
            errors = [each(self.computed(x, y), true, y).max(0) for y in (FLOAT32, FLOAT64)]
            return np.where((true == 0).all(0) & np.equal(errors, 0), np.nan, errors)

    def jumps(self, x: Array, y: Array, row: int) -> Array:
        """A step is a jump if it does not shrink as it is halved towards its steeper side."""
        left, right, low, high = x[:-1], x[1:], y[:-1], y[1:]
        for _ in range(_HALVINGS):
            middle = (left + right) / 2
            value = self.computed(middle)[row].real
            is_left = np.abs(value - low) > np.abs(high - value)
            left, low = np.where(is_left, [left, low], [middle, value])
            right, high = np.where(is_left, [middle, value], [right, high])
        rounding = 1e-9 * np.maximum(np.abs(low), np.abs(high)) + 1e-12 * np.nanmedian(
            np.abs([*y, 0])
        )
        return np.asarray(~(np.abs(high - low) <= np.abs(np.diff(y)) / 100 + rounding))


def _error(got: Any, true: Any, precision: Precision) -> float:
    """As in a verdict, nothing is owed where the true value is near underflow or overflow."""
    if true == 0 == got:
        return 0.0
    if not (mp.isfinite(true) and 1 / precision.clear < abs(true) < precision.clear):
        return np.nan
    return float(abs(mp.mpmathify(float(got)) - true) / abs(true)) if np.isfinite(got) else np.inf


class _View(NamedTuple):
    """A range over which the value varies. It `bends` if the slope does too."""

    low: float
    high: float
    bends: bool


def _range(x: Array, value: Array, reach: float) -> tuple[float, float] | None:
    """Half of the reach on each side, but an end where the value settles is shown with a margin."""
    spacing, steps = 2 * reach / (_SEARCH_POINTS - 1), np.abs(np.diff(value))
    rounding = 1e-9 * np.abs(value).min()
    moves = np.flatnonzero(steps > max(min(steps.max(), spacing) / 100, rounding))
    if not moves.size:
        return None
    low, high = x[moves[0]], x[moves[-1] + 1]
    margin = min(high - low, reach) / 5 if moves.size > 2 else reach / 4
    ends = [end + side * margin for end, side in ((low, -1), (high, 1)) if abs(end) < 0.85 * reach]
    if len(ends) < 2:
        ends += [min(-reach / 2, high - reach / 2), max(reach / 2, low + reach / 2)]
    return max(min(ends), x[0] - spacing), min(max(ends), x[-1] + spacing)


def _view(sweep: _Sweep) -> _View | None:
    for reach in _REACHES:
        x = np.linspace(-reach, reach, _SEARCH_POINTS)
        value, slope = sweep.drawn(x, sweep.in_domain(x))
        kept, slopes = ~np.isnan(value), slope[~np.isnan(slope)]
        if kept.sum() > 1 and (ends := _range(x[kept], value[kept], reach)):
            return _View(*ends, bends=not np.allclose(slopes, slopes[:1]))
    return None


def _curves(subject: Subject, module: Loaded, varied: str) -> Curves | None:
    """At the first setting in which the function bends, or failing that in which it varies."""
    options = []
    for fixed in islice(_settings(subject.rule, varied), _MOST_SETTINGS):
        with suppress(*NO_VALUE):
            if view := _view(sweep := _Sweep(subject, module, varied, fixed)):
                options.append((view, sweep, fixed))
                if view.bends:
                    break
    if not options:
        return None
    view, sweep, fixed = max(options, key=lambda option: option[0].bends)
    # A power of two, so that 0 and 1 are met.
    step = 2.0 ** np.floor(np.log2((view.high - view.low) / _FEWEST_POINTS))
    x = np.arange(np.floor(view.low / step), np.ceil(view.high / step) + 1) * step
    value, slope = sweep.drawn(x, sweep.is_defined(x))
    jumps = sweep.jumps(x, value, 0), sweep.jumps(x, slope, 1)
    inside = (x[4::12] * 1.001).astype(np.float32).astype(float)  # the view may be narrow
    fits = (_MAGNITUDES[0] < np.abs(inside)) & (np.abs(inside) < _MAGNITUDES[-1])
    wide_x = np.union1d(_WIDELY, inside[fits])
    errors, defined = np.full((2, len(wide_x)), np.nan), sweep.is_defined(wide_x)
    errors[:, defined] = _where_possible(sweep.errors, wide_x[defined], 2)
    by_name = {FLOAT32.dtype.name: errors[0], FLOAT64.dtype.name: errors[1]}
    return Curves(varied, fixed, x, value, slope, jumps, wide_x, by_name)


@quietly()
def curves_of(dossier: Dossier) -> list[Curves]:
    """For each real input, if the rule is elementwise and holds: only then is the truth known."""
    subject = Subject(dossier.shipped)
    if not (dossier.report.holds and is_elementwise(subject) and dossier.text):
        return []
    module, found = Loaded(dossier.text), []
    for varied in dossier.rule.inputs:
        with suppress(*NO_VALUE):
            found.append(_curves(subject, module, varied))
    return list(filter(None, found))
