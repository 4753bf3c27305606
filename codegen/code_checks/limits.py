"""The limits of accuracy that a rule states, and the line that would state them."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import lru_cache

import numpy as np
from mpmath import mp

from ..registry.rule import Rule
from ..transforms.inline import inline
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.numeric.machine import NumericMachine
from ..verify.numeric.points import NO_VALUE, converted
from ..verify.numeric.scalars import whole_range
from .precisions import binary
from .probes import Probe

# Each probe that was judged, and whether it failed.
Judged = Sequence[tuple[Probe, bool]]

_FEWEST_IN_A_RANGE = 4
_NEAR_ZERO = 0.05
_ORDINARY = 2e-6, 1e6  # a probe at 1.37e-6 is as near the edge as one at 1.37e6

_inlined = lru_cache(maxsize=16)(inline)


def is_within(subject: Subject, call: Case, precision: str) -> bool:
    """A condition that has no value, as on an input left out, excuses nothing."""
    for limit in subject.rule.formulas.limits:
        if limit.text != precision:
            continue
        try:
            with mp.workdps(30), whole_range():
                args = list(converted(subject, call, binary).values())
                if not np.all(NumericMachine().run(_inlined(limit.graph), args)[0]):
                    return False
        except NO_VALUE:
            continue
    return True


def is_ordinary(probe: Probe) -> bool:
    """With no name, its value is only the largest of its entries."""
    size = abs(probe.value)
    return size <= _ORDINARY[1] and (size >= _ORDINARY[0] or not size or not probe.name)


def _short(value: float, rounding: str) -> str:
    """To two digits, unless it is only float32's rounding that makes it longer."""
    return f"{float(Context(2, rounding).create_decimal(f'{value:.7g}')):g}"


def _at_most(name: str, good: list[float], bad: float) -> str | None:
    below = [x for x in good if x < bad]
    return f"{name} <= {_short(max(below), ROUND_FLOOR)}" if below else None


def _at_least(name: str, good: list[float], bad: float) -> str | None:
    above = [x for x in good if x > bad]
    return f"{name} >= {_short(min(above), ROUND_CEILING)}" if above else None


def _by_region(bad: list[float]) -> tuple[list[float], list[float], list[float]]:
    """Those in the upper tail, in the lower, and around zero."""
    return [x for x in bad if x >= 1], [x for x in bad if x <= -1], [x for x in bad if abs(x) < 1]


def _conditions(name: str, good: list[float], bad: list[float]) -> Iterator[str | None]:
    """Cuts off each tail and the surroundings of zero, if they fail. None leaves nothing."""
    high, low, small = _by_region(bad)
    top = _at_most(name, good, min(high)) if high else ""
    bottom = _at_least(name, good, max(low)) if low else ""
    if top and bottom == top.replace(" <= ", " >= -"):
        top, bottom = top.replace(name, f"abs({name})", 1), ""
    yield from (x for x in (top, bottom) if x != "")
    if small:
        # What lies between the failures and zero is no range of its own.
        reach = max(map(abs, small))
        clear = [x for x in good if abs(x) > reach] if reach < _NEAR_ZERO else good
        below, above = _at_most(name, clear, min(small)), _at_least(name, clear, max(small))
        if below and above == below.replace(" <= -", " >= "):
            yield (
                f"({name} == 0) | (abs({name}){above.removeprefix(name)})"
                if 0 in good
                else (f"abs({name}){above.removeprefix(name)}")
            )
        else:
            yield f"({below}) | ({above})" if below and above else below or above


def _leaves_room(good: list[float], bad: list[float]) -> bool:
    """A few lucky points among failures are no range."""
    high, low, small = _by_region(bad)
    top, bottom = min(high, default=math.inf), max(low, default=-math.inf)
    kept = (x for x in good if bottom < x < top and not (small and min(small) < x < max(small)))
    return len({f"{x:.2g}" for x in kept}) >= _FEWEST_IN_A_RANGE


def _limit(rule: Rule, judged: Judged) -> str:
    conditions: list[str | None] = []
    for name in dict.fromkeys(probe.name for probe, failed in judged if failed):
        bad = [probe.value for probe, failed in judged if failed and probe.name == name]
        good = [probe.value for probe, _ in judged if probe.name == name and probe.value not in bad]
        if rule.variadic:
            return "False"
        if name and not _leaves_room(good, bad):
            return "False"
        if name:
            conditions += _conditions(name, good, bad)
        else:
            sizes = [size for size in good if size > 0]
            conditions += [_at_most(f"abs({x})", sizes, min(bad)) for x in rule.inputs]
    return " and ".join(filter(None, conditions)) if all(conditions) else "False"


def measured_limits(subject: Subject, judged: Mapping[str, Judged]) -> tuple[tuple[str, str], ...]:
    """The stated ones, and conditions that leave out what fails within them."""
    limits = dict(subject.spec.limits)
    for name, probes in judged.items():
        within = [x for x in probes if is_within(subject, x[0].call, name)]
        if any(failed for _, failed in within):
            more = _limit(subject.rule, within)
            limits[name] = (
                f"({limits[name]}) and {more}" if name in limits and more != "False" else more
            )
    return tuple(sorted(limits.items()))


def limits_line(rule: Rule, judged: Mapping[str, Judged]) -> str:
    """In the syntax of the rule's file."""
    limits = {name: _limit(rule, x) for name, x in judged.items() if any(y for _, y in x)}
    if rule.declaration.functions:
        return f"limits={json.dumps(limits)}"
    return f"limits: {{{', '.join(f'{name}: {json.dumps(x)}' for name, x in limits.items())}}}"
