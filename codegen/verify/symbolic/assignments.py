"""`a[index] = value` at an index of any form.

Which entries stay, and how the value broadcasts to the selection, are unknown tables.
"""

from typing import Any

from ..outcomes import OutOfReach
from .dims import Shape, as_shape
from .elementwise import cast, elementwise
from .indexing import Token, any_selection, name_of, scatter_add
from .tables import by_table, table
from .tensors import Field, Tensor, array


def _selection(whole: Shape, index: Any) -> Shape:
    if not isinstance(index, Token):
        raise OutOfReach("the provers do not follow an assignment to entries")
    return any_selection(whole, index)[0]


def lasting(sizes: Any, index: Any) -> Tensor:
    selection = _selection(as_shape(sizes), index)
    return array(f"<lasting {name_of(selection)}>", selection, Field.BOOLEAN)


def replaced(a: Tensor, index: Any, value: Any) -> Tensor:
    selection, given = _selection(a.shape, index), cast(value, a.field)
    spread = by_table(table("broadcast", [selection + given.shape]), given, len(given.shape), False)
    written = elementwise("where", lasting(a.shape, index), spread, 0)
    covered = array(f"<covered {name_of(selection)}>", a.shape, Field.BOOLEAN)
    return elementwise(
        "add", elementwise("where", covered, 0, a), scatter_add(written, index, a.shape)
    )


def from_selection(x: Tensor, shape: Any) -> Tensor:
    """`unbroadcast` of an array whose rank is not known."""
    return by_table(table("broadcast", [x.shape + as_shape(shape)]), x, 1, True)
