"""Which values are SciPy's sparse matrices, and where a gradient may pass through one.

There the matrix is read as an object of `rewrites/sparse.py`. Elsewhere SciPy's own code runs.
What is said here of a value is checked at run time, so a wrong guess is an error.
"""

import enum
import re
from collections.abc import Iterable
from typing import Any

from ..errors import UserError
from ..ir import types
from ..ir.external import External
from ..ir.graph import Apply, Atom, Const, Var
from .context import Context
from .rewrites.table import SPARSE
from .spelling import is_sparse
from .values import Cell, Held, Instance, Value


class Flavour(enum.Enum):
    """SciPy's `*` is a matrix product for one family of classes, and by entry for the other."""

    MATRIX = enum.auto()
    ARRAY = enum.auto()
    EITHER = enum.auto()


SHARED = "this sparse matrix cannot be changed in place; change a .copy() of it"
_MAKER = re.compile(r"scipy\.sparse\.(?!linalg|csgraph|find|is)(\w+)\(")
_KEEPS = re.compile(
    r"_0\.(T$|(to(csr|csc|coo|lil|dok|dia|bsr)|transpose|copy|astype|conj|multiply|power)\()"
    r"|-_0$|(_\d|\(.*\)) [*/] (_\d|\(.*\))$|in_place\(_0"
)
_OF_BLOCKS = ("kron", "kronsum", "bmat", "hstack", "vstack", "block_diag", "tril", "triu")


class Shared(UserError):
    """A change of a sparse matrix that others hold too."""


def is_modelled(value: Any) -> bool:
    return isinstance(value, Instance) and value.kind is SPARSE["matrix"]


def flavour_of_name(name: str, parts: Iterable[Flavour | None] = ()) -> Flavour:
    """Of a class of SciPy's, or of what one of its functions makes of these parts."""
    found = {*parts} if name in _OF_BLOCKS else set()
    if name.endswith("_array") or Flavour.ARRAY in found:
        return Flavour.ARRAY
    return Flavour.EITHER if Flavour.EITHER in found else Flavour.MATRIX


def _is_one_entry(context: Context, index: Atom) -> bool:
    parts = context.builder.items(index) or ()
    is_slice = (
        isinstance(x.value, slice) if isinstance(x, Const) else context.builder.made_by(x, "slice")
        for x in parts
    )
    return len(parts) == 2 and not any(is_slice)


def _of_items(context: Context, atom: Atom, depth: int) -> Flavour | None:
    known = context.findings.constants.get(atom) if isinstance(atom, Var) else None
    if isinstance(known, list | tuple) and known and is_sparse(known[0]):
        return flavour_of_name(type(known[0]).__name__)
    items = context.builder.made_by(atom, "pack_list") or context.builder.made_by(atom, "pack")
    return _of_atom(context, items[0], depth) if items else None


def _of_node(context: Context, node: Apply, depth: int) -> Flavour | None:
    op, parts = node.op, (_of_atom(context, x, depth) for x in node.args)
    if op.known_as in ("getitem", "item_of"):
        is_entry = _is_one_entry(context, node.args[1])
        return _of_items(context, node.args[0], depth) or (None if is_entry else next(parts))
    if not isinstance(op, External):
        return next(parts) if op.known_as == "setitem" else None
    if maker := _MAKER.match(op.template):
        return flavour_of_name(maker[1], parts)
    if op.template in ("_0 + _1", "_0 - _1", "_0 @ _1"):
        left = next(parts)
        return left if left and next(parts) else None
    if not _KEEPS.match(op.template):
        return None
    found = [*parts][: 1 if op.template.startswith(("_0.", "in_")) else 2]
    is_by_vector = found == [Flavour.MATRIX, None] and op.template == "_0 * _1"
    is_by_vector = is_by_vector and bool(context.facts.type_of(node.args[1]).least_rank)
    return None if is_by_vector else next(filter(None, found), None)


def _of_atom(context: Context, atom: Atom, depth: int) -> Flavour | None:
    flavours: dict[Atom, Flavour | None] = context.facts.flavours
    if isinstance(atom, Var) and atom not in flavours and depth < 50:
        flavours[atom] = _worked_out(context, atom, depth)
    return flavours.get(atom)


def _worked_out(context: Context, atom: Var, depth: int) -> Flavour | None:
    known, constants = context.facts.type_of(atom), context.findings.constants
    if not known.may_be(types.Is.FOREIGN) and known.kind != types.UNKNOWN.kind:
        return None
    example = [constants[atom]] if atom in constants else context.facts.specimens(atom)
    if example:
        return flavour_of_name(type(example[0]).__name__) if is_sparse(example[0]) else None
    node = context.builder.producers.get(atom)
    found = _of_node(context, node, depth + 1) if isinstance(node, Apply) else None
    return found or (Flavour.EITHER if known.keys == types.SPARSE else None)


def flavour_of(context: Context, value: Value | Held) -> Flavour | None:
    """That of one of SciPy's own matrices, and None for any other value."""
    content = context.state.get(value) if isinstance(value, Cell) else value
    if not (isinstance(content, Held) and context.findings.has_sparse):
        return None
    return _of_atom(context, content.atom, 0)


def modelled(context: Context, value: Value, *others: Value) -> Value:
    """The value as an object with a gradient, if it is sparse and one may pass through these."""
    if flavour_of(context, value) and (context.findings.assigns_sparse or context.varies(*others)):
        return context.call(SPARSE["as_sparse"], value)
    return value


def refuse_change(context: Context, target: Value, *sources: Value) -> None:
    """SciPy's own matrix cannot take a gradient in. The next reading has an object in its place."""
    content = context.state.get(target) if isinstance(target, Cell) else None
    node = context.builder.producers.get(getattr(content, "atom", Var()))
    is_data = isinstance(node, Apply) and getattr(node.op, "template", "") == "_0.data"
    if isinstance(node, Apply) and is_data and context.findings.has_sparse:
        is_refused = bool(_of_atom(context, node.args[0], 0))
    else:
        is_refused = bool(flavour_of(context, target)) and (not sources or context.varies(*sources))
    if is_refused:
        context.findings.assigns_sparse = True
        raise Shared(SHARED)
