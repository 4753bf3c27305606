"""Looks for a call at which two versions of a rule give different values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp

from ..code_checks.running import OUT, gradient_key
from ..support.arrays import Array
from ..verify.cases import Case, unknowns
from ..verify.numeric.arrays import as_array
from ..verify.numeric.counterexamples import Trial
from ..verify.numeric.machine import NumericMachine
from ..verify.numeric.outputs import is_several, parted, shapes_of
from ..verify.numeric.points import (
    NO_VALUE,
    as_one_array,
    converted,
    place,
    rule_at,
    show,
    show_call,
    show_pair,
)
from ..verify.numeric.search import trials
from ..verify.numeric.tolerance import DIGITS, EXACT
from .pairing import Version

_TRIES_FOR_A_SMALLER = 16

# Which value differs, then the old one and the new.
Gap = tuple[str, str, str]


@dataclass(frozen=True)
class Witness:
    """Each value is as Python would write it. Only a gradient has a cotangent."""

    input: dict[str, str]
    cotangent: str | None
    of: str
    old: str
    new: str


def _is_same(old: Any, new: Any) -> bool:
    finite = bool(mp.isfinite(old)), bool(mp.isfinite(new))
    return EXACT.allows(old, new) if all(finite) else not any(finite)


def _gap(name: str, old: Array, new: Array) -> Gap | None:
    for at in (x for x in np.ndindex(old.shape) if not _is_same(old[x], new[x])):
        return place(name, at), *show_pair(mp.chop(old[at], 1e-35), mp.chop(new[at], 1e-35))
    return None


def _gap_in_outputs(name: str, old: Array, new: Array, like: Any) -> Gap | None:
    """Several outputs come end to end, and are parted like the definition's value."""
    if not is_several(like):
        return _gap(name, old, new)
    pairs = zip(*(parted(x, like, lambda piece, _: piece) for x in (old, new)), strict=True)
    return next(filter(None, (_gap(f"{name}[{i}]", *x) for i, x in enumerate(pairs))), None)


def _witness_at(versions: Sequence[Version], call: Case, g: Array) -> Witness | None:
    exact, machine = converted(versions[0], call), NumericMachine(strict=True)
    args, shown = list(exact.values()), {name: show(value) for name, value in call.items()}
    if not all(np.all(machine.run(graph, args)[0]) for x in versions for graph in x.domain):
        return None
    old, new = (machine.run(x.definition, args)[0] for x in versions)
    if shapes_of(old) != shapes_of(new):
        return Witness(shown, None, f"{OUT}.shape", str(shapes_of(old)), str(shapes_of(new)))
    (old_out, before), (new_out, after) = (rule_at(x, exact, as_array(g)) for x in versions)
    if gap := _gap_in_outputs(OUT, old_out, new_out, new):
        return Witness(shown, None, *gap)
    for name in before:
        if gap := _gap(gradient_key(name), before[name], after[name]):
            cotangent = parted(g, new, lambda piece, _: piece)
            return Witness(shown, f"({show(cotangent)})" if is_several(new) else show(g), *gap)
    gap = _gap_in_outputs("definition", as_one_array(old), as_one_array(new), new)
    return Witness(shown, None, *gap) if gap else None


def _confirmed(versions: Sequence[Version], call: Case, g: Array) -> Witness | None:
    """It must be the same at both precisions, or else it is only what rounding left of a pole."""
    found = []
    with suppress(*NO_VALUE):
        for digits in DIGITS:
            with mp.workdps(digits):
                found.append(_witness_at(versions, call, g))
            if not found[-1] or found[-1] != found[0]:
                return None
        return found[0]
    return None


def _rank(case: Case) -> int:
    return sum(len(x.shape) for x in unknowns(case).values())


def _trials(versions: Sequence[Version], cases: Sequence[Case], wanted: int) -> Iterator[Trial]:
    """The lowest ranks come first. Each version has its own domain, and its own boundaries."""
    lowest = min(map(_rank, cases))
    for chosen in ([x for x in cases if _rank(x) == lowest], cases):
        for version in versions:
            yield from trials(version, chosen, wanted // 2)


def find_witness(
    versions: Sequence[Version], cases: Sequence[Case], wanted: int, takes: Callable[[Case], bool]
) -> tuple[Witness | None, int]:
    """A short call that both take and at which they differ, and the count of those tried."""
    best, size, tried, last = None, (True, np.inf), 0, np.inf
    for tried, trial in enumerate(_trials(versions, cases, wanted), 1):
        call, length = trial.call, len(show_call(trial.call, None))
        found = _confirmed(versions, call, trial.g) if (False, length) < size else None
        # An output that differs says more than a gradient that does.
        if found and (cost := (found.cotangent is not None, length)) < size and takes(call):
            best, size = _confirmed(versions, call, np.ones(trial.g.shape)) or found, cost
            last = min(last, tried + _TRIES_FOR_A_SMALLER)
        if tried >= last:
            break
    return best, tried
