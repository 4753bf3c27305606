"""Changes in place. Every name of the object sees one; whatever else overlaps it goes stale."""

from collections.abc import Collection

from ..errors import UserError
from ..ir.builder import name_after
from ..ir.external import External
from ..ir.graph import Atom, Const
from .context import Context
from .sharing import Trait
from .values import FALSE, IMMUTABLE, NUMBERS, Cell, Content, Held, Sort

_OVERLAP = External(template="overlaps(_0, _1)", noun="overlap", discrete=True)
_EITHER = External(template="_0 or _1", noun="overlap", discrete=True)


def _name(context: Context, cell: Cell, otherwise: str) -> str:
    name = getattr(getattr(context.state.get(cell), "atom", None), "name", "")
    return f"`{name}`" if name else otherwise


def make_stale(context: Context, cell: Cell, overlap: Atom, changed: str) -> None:
    line = f" on line {context.site.line}" if context.site else ""
    cell.cause = (
        f"{_name(context, cell, 'this value')} shares memory with {changed}, which is changed in "
        f"place{line}; make one of them a .copy(), or assign through the name that you read"
    )
    earlier = context.state.get(cell.stale).atom
    if earlier != FALSE.atom and overlap != Const(True):
        (overlap,) = [earlier] if earlier == Const(True) else context.emit(_EITHER, earlier, overlap)
    context.state.set(cell.stale, Held(overlap, Sort.SCALAR))


def announce(context: Context, cell: Cell, spared: Collection[Cell] = ()) -> None:
    """The object is about to change, if it is one that can."""
    region, content = cell.region, context.content(cell)
    changed = _name(context, cell, "an array")
    if region.has(Trait.GLOBAL):
        raise UserError(
            f"this may change {changed}, which lives outside the function; change a .copy() of it"
        )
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
        if not (isinstance(content, Held) and isinstance(theirs, Held)):
            make_stale(context, other, Const(True), changed)
        elif other.base is cell or cell.base is other or region.has(Trait.UNTESTABLE):
            make_stale(context, other, Const(True), changed)
        else:
            (overlap,) = context.emit(_OVERLAP, theirs.atom, content.atom)
            make_stale(context, other, overlap, changed)


def change(context: Context, cell: Cell, content: Content, spared: Collection[Cell] = ()) -> None:
    announce(context, cell, spared)
    before = context.state.get(cell)
    if isinstance(before, Held) and isinstance(content, Held):
        name_after(content.atom, before.atom)
    context.state.set(cell, content)
