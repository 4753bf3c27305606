"""Places a kernel's arrays, and splits it where a loop is worth running on several threads."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .fusion import innermost, own_axes, runs_over, uses_of
from .loops import (
    ZERO,
    Branch,
    Call,
    Expr,
    For,
    Load,
    Run,
    Size,
    Slot,
    Statement,
    Store,
    call,
    each,
    with_bodies,
)
from .values import literal


@dataclass(frozen=True)
class Phase:
    """Statements that become one compiled function. With a `loop`, it runs in parts."""

    statements: Sequence[Statement]
    loop: For | None = None
    totals: Sequence[Slot] = ()  # that the loop's trips add to


def _allocation(slot: Slot, function: str = "empty") -> Store:
    sizes = ", ".join(f"_{i}" for i in range(len(slot.shape)))
    shape = f"({sizes})" if len(slot.shape) > 1 else sizes
    dtype = (
        "" if slot.dtype.name == "float64" else f", np.{slot.dtype.name.replace('bool', 'bool_')}"
    )
    return Store(Load(slot), call(f"np.{function}({shape}{dtype})", *slot.shape))


def _zeroed(statement: Statement) -> Slot | None:
    """The array that a loop only fills with zeros."""
    loops, step = innermost(statement)
    if not isinstance(step, Store) or step.adds or not runs_over(loops, step.target):
        return None
    return step.target.slot if step.value in (ZERO, literal(0.0, step.target.slot.dtype)) else None


def allocated(
    statements: Sequence[Statement], arrays: Collection[Slot], is_top: bool = True
) -> list[Statement]:
    """Each array is made before its first use, and outside every loop that it can be."""
    found, waiting = list[Statement](), {*arrays}
    every = uses_of(statements).places
    for statement in statements:
        uses = uses_of([statement])
        own = [x for x in uses.places if x in waiting]
        waiting.difference_update(own)
        inner = [
            x for x in own if not uses.changed.isdisjoint(y for size in x.shape for y in size.slots)
        ]
        if is_top and isinstance(statement, Branch):
            arms = [uses_of(x).places for x in (statement.then, statement.orelse)]
            inner += (x for x in own if any(len(y.get(x, ())) == len(every[x]) for y in arms))
        if (zeroed := _zeroed(statement)) in own and is_top and zeroed:
            found.append(_allocation(zeroed, "zeros"))
            continue
        found += (_allocation(x) for x in own if x not in inner)
        stays = is_top and isinstance(statement, Branch)
        within = partial(allocated, arrays=inner, is_top=stays)
        found.append(with_bodies(statement, within) if inner else statement)
    return found


def _steps(expr: Expr) -> int:
    return 1 + sum(map(_steps, expr.args)) if isinstance(expr, Call) else 0


def _in_parts(loop: Statement, outside: Collection[Slot]) -> Phase | None:
    """A loop can be cut if its trips write places of their own, or only add to small totals."""
    if not (isinstance(loop, For) and loop.is_map) or _zeroed(loop):
        return None
    uses, inner, totals = uses_of(loop.body), [*each(loop.body)], []
    for slot in (x for x in uses.places if x in uses.changed and x in outside):
        if own_axes(uses.places[slot], loop.counter, uses.changed):
            continue
        sums = [x for x in inner if isinstance(x, Store) and x.adds and x.target.slot is slot]
        if len(sums) < len(uses.places[slot]) or len(slot.shape) > 1 or slot.dtype.kind != "f":
            return None
        totals.append(slot)
    return Phase([loop], loop, totals)


def _is_heavy(loop: Statement) -> bool:
    return sum(_steps(x.value) for x in each([loop]) if isinstance(x, Store)) > 2


def _depth(loop: Statement) -> int:
    """How many sizes multiply its work. A shallower loop is not worth a call of its own."""
    return len(entries_of(loop).slots) if isinstance(loop, For) else 0


def _has_loop(statement: Statement) -> bool:
    return any(isinstance(x, For | Run) for x in each([statement]))


def _serial(run: Sequence[Statement]) -> Iterator[Statement | Phase]:
    """What stands before the first loop and after the last one is left to the driver."""
    loops = [i for i, x in enumerate(run) if _has_loop(x)]
    first, last = (loops[0], loops[-1] + 1) if loops else (0, 0)
    yield from (*run[:first], *[Phase(run[first:last])] * bool(loops), *run[last:])


def phases(statements: Sequence[Statement], outputs: Collection[Slot]) -> list[Statement | Phase]:
    """The driver runs the statements among these in Python."""
    every = uses_of(statements).places
    arrays = {x for x in (*every, *outputs) if x.shape and not x.is_input}
    is_sequential = any(isinstance(x, For) and not x.is_map for x in statements)
    loops, parallel = [x for x in statements if _has_loop(x) and not _zeroed(x)], {}
    deepest = max((_depth(x) for x in loops if _is_heavy(x)), default=0)
    for loop in loops if not is_sequential else ():
        own = uses_of([loop]).places
        outside = {x for x in own if len(own[x]) < len(every[x]) or x in outputs}
        is_worth_it = len(loops) == 1 or (_is_heavy(loop) and _depth(loop) == deepest)
        if is_worth_it and (phase := _in_parts(loop, outside)):
            scratch = arrays.intersection(own) - outside
            arrays -= scratch
            parallel[loop] = replace(phase, statements=allocated([loop], scratch))
    ending = Run(call("", *map(Load, outputs)), ())
    *placed, _ = allocated([*statements, ending], arrays)
    if not parallel:
        return [Phase(placed)]
    found, run = list[Statement | Phase](), list[Statement]()
    for statement in placed:
        if statement in parallel:
            found, run = [*found, *_serial(run), parallel[statement]], []
        else:
            run.append(statement)
    return [*found, *_serial(run)]


def entries_of(loop: For) -> Size:
    """About how many times its innermost statements run."""
    inner = [entries_of(x) for x in loop.body if isinstance(x, For) and x.stop and x.stop.is_fixed]
    return (loop.stop or ZERO) * max(inner, key=lambda x: len(x.slots), default=Size.of(1))
