"""From some nodes of a graph to the optimised statements of one kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .borders import Entrance, entered, leaves_of, leaving
from .draft import Draft, Lessons
from .fusion import contracted, fused, without_copies
from .loops import Expr, Inexpressible, Slot, Statement, each
from .replaying import in_segments, limited
from .tidying import folded, in_place, pruned
from .values import Value

# Numba takes about a second for a hundred statements, and ever more for each further one.
MOST_STATEMENTS = 2000
_MOST_DRAFTS = 5


@dataclass(frozen=True)
class Kernel:
    entrances: Sequence[Sequence[Entrance]]  # for each argument
    statements: Sequence[Statement]
    outputs: Sequence[Slot]
    results: Sequence[Expr]  # in terms of those
    contiguous: frozenset[Slot]
    is_generic: bool
    in_segments: "Kernel | None" = None  # the same, for tapes that this one finds too large


def kernel_of(
    arguments: Sequence[Any], compute: Callable[[Draft, list[Value]], Sequence[Value]]
) -> Kernel:
    """Each argument is made of entrances. `compute` drafts the results from their values."""
    lessons, doors = Lessons(), [[*leaves_of(x)] for x in arguments]
    for _ in range(_MOST_DRAFTS):
        draft, learnt, outputs = Draft(lessons), lessons.count, list[Slot]()
        for entrance in (x for own in doors for x in own):
            entrance.measure(draft)
        given, opening = [entered(draft, x) for x in arguments], len(draft.top)
        values = compute(draft, given)
        draft.names, draft.is_named, draft.quote = ("result",), False, ""
        results = [leaving(draft, x, outputs) for x in values]
        if lessons.count == learnt:
            break
    else:
        raise Inexpressible("sizes that do not settle")
    statements = pruned([*draft.top[:opening], *draft.tests, *draft.top[opening:]], outputs)
    again, contiguous = in_segments(statements), frozenset(draft.contiguous)
    first = _optimised(limited(statements), outputs)
    found = Kernel(doors, first, outputs, results, contiguous, draft.is_generic)
    spare = again and replace(found, statements=_optimised(pruned(again, outputs), outputs))
    return replace(found, in_segments=spare or None)


def _optimised(statements: Sequence[Statement], outputs: Sequence[Slot]) -> list[Statement]:
    if len([*each(statements)]) > 3 * MOST_STATEMENTS:
        raise Inexpressible("too many steps")
    statements = without_copies(contracted(fused(statements), outputs), outputs)
    statements = in_place(folded(statements, outputs), outputs)
    if len([*each(statements)]) > MOST_STATEMENTS:
        raise Inexpressible("too many steps")
    return statements
