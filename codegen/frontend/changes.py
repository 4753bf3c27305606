"""Changes in place. Every name of the object sees one; whatever else overlaps it goes stale."""

from collections.abc import Collection, Mapping
from functools import partial

from ..errors import UserError
from ..ir.builder import name_after
from ..ir.external import OVERLAP, External
from ..ir.graph import Atom, Const
from .context import Context
from .merging import branch
from .sharing import Trait
from .values import FALSE, IMMUTABLE, NUMBERS, Cell, Content, Held, Sort

_OVERLAP = External(template="overlaps(_0, _1)", noun=OVERLAP, discrete=True)
_CAN_CHANGE = External(template="isinstance(_0, np.ndarray | list)", noun="is_array", discrete=True)
_EITHER = External(template="_0 or _1", noun=OVERLAP, discrete=True)


def _name(context: Context, cell: Cell, otherwise: str) -> str:
    name = getattr(getattr(context.state.get(cell), "atom", None), "name", "")
    return f"`{name}`" if name else otherwise


def _outside(changed: str) -> str:
    return f"this changes {changed}, which lives outside the function; change a .copy() of it"


def make_stale(context: Context, cell: Cell, overlap: Atom, changed: str) -> None:
    line = f" on line {context.site.line}" if context.site else ""
    cell.cause = (
        f"{_name(context, cell, 'this value')} shares memory with {changed}, which is changed in "
        f"place{line}; make one of them a .copy(), or assign through the name that you read"
    )
    earlier = context.state.get(cell.stale).atom
    if earlier != FALSE.atom and overlap != Const(True):
        (overlap,) = (
            [earlier] if earlier == Const(True) else context.emit(_EITHER, earlier, overlap)
        )
    context.state.set(cell.stale, Held(overlap, Sort.SCALAR))


def announce(context: Context, cell: Cell, spared: Collection[Cell] = ()) -> None:
    """The object is about to change, if it is one that can."""
    region, content = cell.region, context.content(cell)
    changed = _name(context, cell, "an array")
    if cell.is_global or (cell.base and cell.base.is_global):
        raise UserError(_outside(changed))
    region.mark(Trait.CHANGED)
    others = region.members()
    # A container whose items are followed one by one sees the change through them.
    held = (x for holder in region.holders() for x in holder.members())
    others += [x for x in held if isinstance(context.state.get(x), Held)]
    for other in (x for x in others if x is not cell and x not in spared):
        theirs = context.state.get(other)
        sorts = {context.sort(cell), context.sort(other)}
        followed = not (isinstance(content, Held) and isinstance(theirs, Held))
        # An array can be inside a list, but a list is never inside an array.
        apart = context.sort(other) in NUMBERS and context.sort(cell) in (Sort.LIST, Sort.DICT)
        if apart or not sorts.isdisjoint(IMMUTABLE) or (followed and not sorts.isdisjoint(NUMBERS)):
            continue
        if other.is_global:
            if not (isinstance(content, Held) and isinstance(theirs, Held)):
                raise UserError(_outside(changed))
            (overlap,) = context.emit(_OVERLAP, theirs.atom, content.atom)
            context.refuse_if(overlap, "ValueError", context.located(_outside(changed)))
        elif (
            not isinstance(content, Held)
            or not isinstance(theirs, Held)
            or other.base is cell
            or cell.base is other
        ):
            make_stale(context, other, Const(True), changed)
        else:
            (overlap,) = context.emit(_OVERLAP, theirs.atom, content.atom)
            make_stale(context, other, overlap, changed)


def _follow(context: Context, twins: Mapping[Cell, Atom], atom: Atom) -> None:
    for twin, is_same in sorted(twins.items(), key=lambda pair: pair[0].birth):
        changed = partial(context.state.set, twin, Held(atom, context.sort(twin)))
        branch(context, is_same, changed, lambda: None)


def change(context: Context, cell: Cell, content: Content, spared: Collection[Cell] = ()) -> None:
    twins = dict(cell.twins) if isinstance(content, Held) else {}
    announce(context, cell, [*spared, *twins])
    before = context.state.get(cell)
    if isinstance(before, Held) and isinstance(content, Held):
        name_after(content.atom, before.atom)
        _follow(context, twins, content.atom)
    context.state.set(cell, content)


def change_or_replace(context: Context, old: Cell, content: Held) -> Cell:
    """What `+=` gives where only run time tells an array, which it changes, from a number."""
    announce(context, old, list(old.twins))
    (changes,) = context.emit(_CAN_CHANGE, context.hold(old))
    new = Cell(content, old.region)
    new.twins.update({**old.twins, old: changes})
    _follow(context, dict(new.twins), content.atom)
    for twin, is_same in new.twins.items():
        twin.twins[new] = is_same
    return new
