"""Changes in place. All that holds or views the object sees one; what else overlaps goes stale."""

from collections.abc import Collection
from functools import partial

from ..errors import UserError
from ..ir.builder import Builder, name_after, name_value
from ..ir.external import OVERLAP, External, constant_python
from ..ir.graph import Atom, Const
from .context import Context
from .identities import can_change, either, identity_of, is_array, is_same
from .links import links_of, note_change
from .merging import branch
from .sharing import Region, Trait
from .sorts import IMMUTABLE, NUMBERS, Sort
from .values import Cell, Content, Held, Linked, Value
from .views import OVERLAPS, is_view, put_back, read_again, relatives, views_of

_HOLDS = constant_python("isinstance(_0, list | tuple | dict) and overlaps(_0, _1)", OVERLAP)
_IN_LIST = constant_python("_1 and not isinstance(_0, np.ndarray)", "is_item")


def _name(context: Context, cell: Cell, otherwise: str) -> str:
    name = getattr(getattr(context.state.get(cell), "atom", None), "name", "")
    return f"`{name}`" if name else otherwise


def _outside(changed: str) -> str:
    return f"this changes {changed}, which lives outside the function; change a .copy() of it"


def _explain(context: Context, cell: Cell, changed: str) -> None:
    line = f" on line {context.site.line}" if context.site else ""
    cell.cause = (
        f"{_name(context, cell, 'this value')} shares memory with {changed}, which is changed in "
        f"place{line}; make one of them a .copy(), or assign through the name that you read"
    )


def _make_stale(context: Context, cell: Cell, overlap: Atom) -> None:
    if isinstance(content := context.state.get(cell), Linked):  # it can no longer catch up
        context.state.set(cell, Held(content.atom, content.sort))
    overlap = either(context, context.state.get(cell.stale).atom, overlap)
    context.state.set(cell.stale, Held(overlap, Sort.SCALAR))


def _test_overlap(context: Context, other: Cell, atom: Atom, test: External = OVERLAPS) -> None:
    _make_stale(context, other, context.emit(test, context.state.get(other).atom, atom)[0])


def _follow(context: Context, other: Cell, before: Atom, after: Atom, same: Atom) -> None:
    """Another of the family is the changed array, or is apart from it, or else is a container."""
    sort = context.sort(other)
    apart = partial(_test_overlap, context, other, before, _HOLDS)

    def follow() -> None:
        context.state.set(other, Held(after, sort))
        _renew_views(context, other)

    branch(context, same, follow, (lambda: None) if sort in NUMBERS else apart)


def announce(
    context: Context, cell: Cell, spared: Collection[Cell] = (), after: Atom | None = None
) -> None:
    """The object is about to change, if it is one that can. `after` is its value from then on."""
    state, region = context.state, cell.region
    content = links_of(context, cell) or context.content(cell)
    changed, sort = _name(context, cell, "an array"), context.sort(cell)
    if cell.is_global or (cell.base and cell.base.is_global):
        raise UserError(_outside(changed))
    region.mark(Trait.CHANGED)
    context.findings.changes_objects |= any(x.region.is_held_outside for x in region.members())
    state.changed.append(region)
    if sort not in NUMBERS | {Sort.UNKNOWN}:
        after = None
    # A part that is put back into its array changes with that array.
    whole = cell.taken_from[0] if cell.taken_from and cell.taken_from[0] in spared else None
    cell.taken_from = None
    others = region.members()
    # A container whose items are followed one by one sees the change through them.
    held = (x for holder in region.holders() for x in holder.members())
    others += [x for x in held if isinstance(state.get(x), Held) and not context.is_apart(cell)]
    for other in (x for x in others if x is not cell and x not in spared):
        theirs, their_sort = state.get(other), context.sort(other)
        sorts = {sort, their_sort}
        followed = not (isinstance(content, Held) and isinstance(theirs, Held))
        # An array can be inside a list, but a list is never inside an array.
        apart = their_sort in NUMBERS and sort in (Sort.LIST, Sort.DICT)
        if apart or not sorts.isdisjoint(IMMUTABLE) or (followed and not sorts.isdisjoint(NUMBERS)):
            continue
        _explain(context, other, changed)
        if not (isinstance(content, Held) and isinstance(theirs, Held)):
            if other.is_global:
                raise UserError(_outside(changed))
            _make_stale(context, other, Const(True))
        elif other.is_global:
            (overlap,) = context.emit(OVERLAPS, theirs.atom, content.atom)
            context.refuse_if(overlap, "Refusal", context.located(_outside(changed)))
        elif other.base is cell or cell.base is other:
            _make_stale(context, other, Const(True))
        elif isinstance(theirs, Linked) and theirs.layout.family is None and after:
            continue
        elif isinstance(theirs, Linked) and theirs.layout.family == cell.family and after:
            changes = can_change(context, cell)
            if not theirs.layout.opaque:
                changes = is_array(context.builder, content.atom, sort, bool(cell.is_computed))
            note_change(context, other, cell, changes)
        elif isinstance(theirs, Linked) and whole and theirs.layout.family == whole.family:
            (in_list,) = context.emit(_IN_LIST, state.get(whole).atom, can_change(context, cell))
            note_change(context, other, None, in_list)
        elif after and other.family == cell.family and their_sort in NUMBERS | {Sort.UNKNOWN}:
            same = is_same(context, cell, other)
            follow = partial(_follow, context, other, content.atom, after, same)
            branch(context, can_change(context, cell), follow, lambda: None)
        else:
            _test_overlap(context, other, content.atom)


def _renew_views(context: Context, cell: Cell) -> None:
    def renew(view: Cell) -> None:
        assert view.view
        before, atom = context.state.get(view), read_again(context, view.view)
        name_after(atom, before.atom)
        context.state.set(view, Held(atom, before.sort))
        _renew_views(context, view)

    for view in views_of(cell):
        branch(context, is_view(context, view), partial(renew, view), lambda: None)


def _change_itself(
    context: Context, cell: Cell, content: Content, spared: Collection[Cell]
) -> None:
    before, after = context.state.get(cell), None
    if isinstance(before, Held) and isinstance(content, Held):
        name_after(after := content.atom, before.atom)
    apart = (
        x for x in relatives(cell) if x.family != cell.family
    )  # else it may be the same object
    announce(context, cell, [*spared, *apart], after)
    context.state.set(cell, content)
    _renew_views(context, cell)


def change(context: Context, cell: Cell, content: Content, spared: Collection[Cell] = ()) -> None:
    """A change to a view is one to its array, unless that is `spared`, and so will get it back."""
    cell.writes_to(content) if cell.writes_to else None
    view, itself = cell.view, partial(_change_itself, context, cell, content, spared)
    if not view or view.array in spared:
        return itself()

    def through() -> None:
        assert isinstance(content, Held)
        whole = Held(put_back(context, view, content.atom), context.sort(view.array))
        change(context, view.array, whole, spared)

    branch(context, is_view(context, cell), through, itself)
    return None


def _identity_in(context: Context, cell: Cell, arm: Builder) -> list[Atom]:
    with context.inside(arm):
        return [identity_of(context, cell)]


def _change_or_replace_view(
    context: Context, old: Cell, content: Held, spared: Collection[Cell]
) -> Value:
    def changed() -> Cell:
        change(context, old, Held(content.atom, context.sort(old)), spared)
        return old

    def replaced() -> Cell:
        number = Cell(content, Region())
        number.family = old.family
        return number

    new = branch(context, can_change(context, old), changed, replaced)
    if isinstance(new, Cell) and new.region.root is old.region.root:
        new.view = old.view
    return new


def change_or_replace(
    context: Context, old: Cell, content: Held, spared: Collection[Cell] = ()
) -> Value:
    """What `+=` gives where only run time tells an array, which it changes, from a number."""
    if old.view or views_of(old):
        return _change_or_replace_view(context, old, content, spared)
    announce(context, old, spared, content.atom)
    changes, new = can_change(context, old), Cell(content, old.region)
    arms = (partial(_identity_in, context, x) for x in (old, new))
    (new.identity,) = context.builder.branch(changes, *arms)
    name_value(new.identity, "identity")
    new.family, new.is_computed = old.family, old.is_computed
    changed = partial(context.state.set, old, Held(content.atom, context.sort(old)))
    branch(context, changes, changed, lambda: None)
    return new
