"""Branches and loops whose course is known only at run time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from ..errors import UserError, located_text
from ..ir.builder import Builder, name_after, name_value
from ..ir.container_types import each_item
from ..ir.external import External, raising
from ..ir.graph import ENDLESS, Atom, Block, Const, Loop, Var, variables
from .context import Context
from .forms import Describer, Form, Loose, Same, Sample
from .sharing import Region
from .spelling import known_text
from .state import Changes, Slot, now
from .values import NO, NONE, Broken, Cell, Failure, Held, Runaway, Value

Arm = Callable[[], Value | None]
# Takes the item, and gives whether there may be another trip.
Trip = Callable[[Var], Atom]

_MOST_PASSES = 50


class Unreachable(Exception):
    """The code that is being read raises, so what follows never runs."""


@dataclass
class _Path:
    builder: Builder
    changes: Changes

    def sample(self, slot: Slot) -> Sample:
        return self.changes.get(slot, slot.value), self.changes


def _describe(describer: Describer, slot: Slot, samples: Sequence[Sample]) -> Form:
    if isinstance(slot, Cell):
        stales = [(view.get(slot.stale, slot.stale.value), view) for _, view in samples]
        form = describer.content(samples, slot.region, stales)
        if isinstance(form, Loose) and isinstance(slot.value, Held):
            name_after(model := Var(), slot.value.atom)  # an object keeps its name through a change
            form.model = model if model.name else form.model
        return form
    if isinstance(slot.value, Held):  # whether a cell is stale
        return describer.content(samples, Region())
    return describer.value(samples)


def _atoms(context: Context, path: _Path, slot: Slot, form: Form) -> list[Atom]:
    with context.state.viewing(path.changes), context.inside(path.builder):
        return list(form.atoms(context, context.state.get(slot)))


def _install(context: Context, slot: Slot, form: Form, atoms: Iterator[Atom]) -> None:
    value = form.build(atoms)
    form.declare(context.facts, value)
    held = value.value if isinstance(value, Cell) and not isinstance(form, Same) else value
    if isinstance(held, Held) and slot.name:
        name_value(held.atom, slot.name.lstrip("."), pinned=slot.name[0] != ".")
    elif isinstance(held, Held) and isinstance(form, Loose):
        name_after(held.atom, form.model)
    context.state.set(slot, value)


def refusal(context: Context, error: UserError) -> External:
    """The statement that stands for a path that could not be read."""
    context.findings.asks_types = True
    text = located_text(UserError(error.message, error.position or context.site))
    if not (isinstance(error, Failure) and context.state.catching):
        return raising(f"Refusal({text!r})")
    name, imports = known_text(error.kind)
    op = raising(f"{name}({text!r})", imports=imports)
    context.findings.raised[op] = error.kind
    return op


def _after_dead_end(context: Context, paths: Sequence[_Path], result: Slot, arm: Arm) -> Value:
    """One arm raises, so the other, which may have been read, needs no branch around it."""
    if not paths:
        return arm() or NONE
    context.builder.absorb(paths[0].builder)
    context.state.commit(paths[0].changes)
    value: Value = result.value
    return value


def branch(context: Context, condition: Atom, then: Arm, orelse: Arm) -> Value:
    """Read both arms, and leave the state that holds after either."""
    outer, arms = context.builder, (then, orelse)
    if (truth := outer.decided(condition)) is not None:
        return arms[not truth]() or NONE
    result, start, paths, site = Slot(NONE), now(), list[_Path](), context.site
    for arm, side in zip(arms, (True, False), strict=True):
        inner = outer.arm(condition, side)
        try:
            with context.state.attempt() as changes, context.inside(inner):
                context.state.set(result, arm() or NONE)
        except (Unreachable, UserError) as error:
            if isinstance(error, UserError):  # which is an error only if this path runs
                is_caught = isinstance(error, Failure) and context.state.catching
                if isinstance(error, Runaway) or (context.state.is_strict and not is_caught):
                    raise
                inner = inner if is_caught else outer.arm(condition, side)
                inner.emit(refusal(context, error), (), site)
            blocks = inner.block((), ()), Block((), (), ())
            outer.join(condition, *(blocks if side else blocks[::-1]))
            context.site = site
            try:
                return _after_dead_end(context, paths, result, arms[side])
            except Unreachable as other:
                raise (error if isinstance(error, UserError) else other) from None
        paths.append(_Path(inner, changes))

    describer, forms = Describer(context, start, in_loop=False), {}
    ends: tuple[list[Atom], list[Atom]] = [], []
    for slot in {**paths[0].changes, **paths[1].changes}:
        if slot.birth < start or slot.captured:
            forms[slot] = _describe(describer, slot, [path.sample(slot) for path in paths])
            try:
                found = [_atoms(context, path, slot, forms[slot]) for path in paths]
            except UserError as error:
                if isinstance(slot, Cell):
                    raise
                forms[slot], found = Same(Broken(error)), [[], []]
            for end, atoms in zip(ends, found, strict=True):
                end += atoms
    first, second = (x.builder.block((), end) for x, end in zip(paths, ends, strict=True))
    merged = iter(outer.join(condition, first, second))
    for slot, form in forms.items():
        _install(context, slot, form, merged)
    value: Value = result.value
    return value


def loop(context: Context, items: Atom, trip: Trip, starts: Atom) -> None:
    """Read the body until it is known what it changes, which the loop then carries."""
    before, start = _Path(context.builder, {}), now()
    describer = Describer(context, start, in_loop=True)
    seen: dict[Slot, list[Sample]] = {}
    forms: dict[Slot, Form] = {}
    state, changed = context.state, len(context.state.changed)
    for passes in count():
        inner, item, counter, carried = Builder(before.builder), Var(), Var("trip"), list[Var]()
        context.facts.declare(item, each_item(context.facts.type_of(items)))
        try:
            with state.attempt() as changes, context.inside(inner), state.trip(start, counter):
                for slot, form in forms.items():
                    _install(context, slot, form, _new_variables(carried))
                regions = dict.fromkeys(x.root for x in state.changed[changed:])
                begun, sharers = now(), [{x.serial for x in region.sharers()} for region in regions]
                goes_on = trip(item)
        except (Unreachable, Failure) as error:
            if isinstance(error, Failure):  # a `try` may catch it, but only if there is a trip
                if not state.catching:
                    raise
                inner.emit(refusal(context, error), (), context.site)
            changes, goes_on = {}, Const(True)
        after = _Path(inner, changes)
        for slot in {**seen, **changes}:
            if slot.birth < start:
                seen.setdefault(slot, [before.sample(slot)]).append(after.sample(slot))
        wider = {slot: _describe(describer, slot, samples) for slot, samples in seen.items()}
        # A pass shows which objects may overlap; only the next can act on that.
        foreseen = all(
            x.serial in known or x.serial > begun
            for region, known in zip(regions, sharers, strict=True)
            for x in region.sharers()
        )
        if wider == forms and foreseen and (passes or not forms):
            break
        if passes == _MOST_PASSES:
            raise UserError("what this loop changes never settles into one form; simplify it")
        forms = wider
    initial = [atom for slot, form in forms.items() for atom in _atoms(context, before, slot, form)]
    with state.trip(start, counter):
        ends = [atom for slot, form in forms.items() for atom in _atoms(context, after, slot, form)]
    ends.append(inner.primitive("add", counter, Const(1)))
    results = [var.twin() for var in (*carried, counter)]
    conditional = items == ENDLESS or goes_on != Const(True)
    flag = [Var("running") for _ in range(2 * conditional)]
    body = inner.block([item, *flag[:1], *carried, counter], [goes_on] * conditional + ends)
    first = (*[starts] * conditional, *initial, Const(0))
    before.builder.add(Loop(items, first, body, (*flag[1:], *results), conditional))
    remaining = variables(results)
    for slot, form in forms.items():
        _install(context, slot, form, remaining)
    if starts == Const(True) and (items == ENDLESS or (isinstance(items, Const) and items.value)):
        # There is a trip, so a flag that each one lowers is down.
        state.commit({slot: NO for slot in forms if after.sample(slot)[0] is NO})


def _new_variables(made: list[Var]) -> Iterator[Atom]:
    while True:
        made.append(Var())
        yield made[-1]
