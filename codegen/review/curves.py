"""An elementwise rule's value, slope and rounding error, as one input varies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np
from mpmath import mp

from ..code_checks.precisions import FLOAT32, FLOAT64, Precision, binary
from ..code_checks.running import OUT, Loaded, by_key, gradient_key, in_precision, quietly, spread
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

SPAN = 4
DECADES = range(-6, 3)

_EVENLY = np.linspace(-SPAN, SPAN, 129)
_MAGNITUDES = np.logspace(DECADES[0], DECADES[-1], 33).astype(np.float32).astype(float)
_WIDELY = np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES])
_DIGITS_TO_DRAW = 20
_DIGITS_TO_JUDGE = 150  # exp(-200) must survive beside 1
_ORDINARY = (1.5, 0.5, 2.0, -0.5)
_MOST_SETTINGS = 16
_MOST_INPUTS = 3


@dataclass(frozen=True)
class Curves:
    """`fixed` holds the other arguments. NaN marks a point with nothing to draw.

    The value and the slope at `x` are the module's. An error at `wide_x` is the larger of those
    of the output and the gradient, relative to their true values.
    """

    input: str
    fixed: dict[str, Any]
    x: Array
    value: Array
    slope: Array
    wide_x: Array
    errors: dict[str, Array]


def _options(rule: Rule, name: str, turn: int) -> list[Any]:
    default, param = rule.signature.parameters[name].default, rule.params.get(name)
    ordinary = [*_ORDINARY[turn:], *_ORDINARY[:turn]]
    if not param:
        return ordinary
    if default is not REQUIRED:
        return [default]
    if param.kind in (ParamKind.FLAG, ParamKind.MASK):
        return [True]
    return [x for x in param.choices if x != ANY_OTHER] or ordinary


def _settings(rule: Rule, varied: str) -> Iterator[dict[str, Any]]:
    others = [name for name in rule.arguments if name != varied]
    each = (_options(rule, name, len(others) - 1 - i) for i, name in enumerate(others))
    for values in islice(product(*each), _MOST_SETTINGS):
        yield dict(zip(others, values, strict=True))


class _Sweep:
    def __init__(self, subject: Subject, module: Loaded, varied: str, fixed: Case) -> None:
        self._subject, self._module, self._varied, self._fixed = subject, module, varied, fixed

    def _call(self, x: Array) -> Case:
        given = {**self._fixed, self._varied: x}
        return {name: given[name] for name in self._subject.rule.arguments}

    def is_defined(self, x: Array) -> Array:
        subject, machine = self._subject, NumericMachine(strict=True)
        with mp.workdps(_DIGITS_TO_DRAW):
            args = list(converted(subject, self._call(x), binary).values())
            holds = np.ones(x.shape, bool)
            for graph in subject.domain:
                holds &= np.asarray(machine.run(graph, args)[0], bool)
            value = np.broadcast_to(as_array(machine.run(subject.definition, args)[0]), x.shape)
            defined: Array = holds & np.array([bool(mp.isfinite(entry)) for entry in value], bool)
            return defined

    def computed(self, x: Array, precision: Precision) -> dict[str, Array]:
        subject = self._subject
        call = converted(subject, self._call(x), lambda y: in_precision(y, precision.dtype))
        args, keywords = spread(subject.rule, call)
        with quietly():
            out, pullback = self._module["vjp"](*args, **keywords)
            gradients = by_key(list(subject.inputs(call)), pullback(np.ones_like(out)))
        return {OUT: out, "slope": gradients[gradient_key(self._varied)]}

    def errors(self, x: Array) -> dict[str, Array]:
        with mp.workdps(_DIGITS_TO_JUDGE):
            call = converted(self._subject, self._call(x), binary)
            out, gradients = rule_at(self._subject, call, binary(np.ones(x.shape)))
            true = {OUT: out, "slope": gradients[self._varied]}
            return {
                precision.dtype.name: np.maximum.reduce(
                    [
                        [_error(*pair, precision) for pair in zip(got, true[key], strict=True)]
                        for key, got in self.computed(x, precision).items()
                    ]
                )
                for precision in (FLOAT32, FLOAT64)
            }


def _error(got: Any, true: Any, precision: Precision) -> float:
    """As in a verdict, nothing is owed where the true value is near underflow or overflow."""
    if true == 0 == got:
        return 0.0
    if not (mp.isfinite(true) and 1 / precision.clear < abs(true) < precision.clear):
        return np.nan
    return float(abs(mp.mpmathify(got.item()) - true) / abs(true)) if np.isfinite(got) else np.inf


def _curves(subject: Subject, module: Loaded, varied: str, fixed: Case) -> Curves | None:
    sweep = _Sweep(subject, module, varied, fixed)
    defined, widely = sweep.is_defined(_EVENLY), sweep.is_defined(_WIDELY)
    if not (defined.any() and widely.any()):
        return None

    def padded(values: Array, mask: Array) -> Array:
        whole = np.full(mask.shape, np.nan)
        whole[mask] = values
        return whole

    found = sweep.computed(_EVENLY[defined], FLOAT64)
    if np.iscomplexobj(found[OUT]):
        return None
    value, slope = (padded(x, defined) for x in found.values())
    errors = {name: padded(x, widely) for name, x in sweep.errors(_WIDELY[widely]).items()}
    return Curves(varied, fixed, _EVENLY, value, slope, _WIDELY, errors)


def curves_of(dossier: Dossier) -> list[Curves]:
    """For each real input, if the rule is elementwise and holds: only then is the truth known."""
    subject = Subject(dossier.program)
    if not (dossier.report.holds and is_elementwise(subject) and dossier.text):
        return []
    module, found = Loaded(dossier.text), []
    for varied in list(dossier.rule.inputs)[:_MOST_INPUTS]:
        for fixed in _settings(dossier.rule, varied):
            with suppress(*NO_VALUE):
                if curves := _curves(subject, module, varied, fixed):
                    found.append(curves)
                    break
    return found
