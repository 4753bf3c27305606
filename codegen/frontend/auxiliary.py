"""The second half of `return value, aux`, which is handed back and never differentiated."""

from ..errors import UserError
from ..ir import types
from ..ir.builder import name_value
from ..ir.external import External
from ..ir.type_rules import fixed
from .context import Context
from .externals import Piece
from .spelling import known_text
from .values import Keyed, Known, Listed, Tupled, Value


def _text(context: Context, piece: Piece, value: Value) -> str:
    """Unlike an operand, it keeps the names of a tuple's items, and may hold any object."""
    content = value if isinstance(value, Tupled) else context.content(value)
    if isinstance(content, Keyed):
        pairs = content.items.items()
        texts = (f"{piece.library(key)}: {_text(context, piece, x)}" for key, x in pairs)
        return f"{{{', '.join(texts)}}}"
    if isinstance(content, Tupled | Listed):
        items = "".join(f"{_text(context, piece, x)}, " for x in content.items)
        if isinstance(content, Listed):
            return f"[{items}]"
        return f"named_outputs(({items}), {content.fields!r})" if content.fields else f"({items})"
    if isinstance(value, Known):
        try:
            known_text(value.obj)
        except UserError:
            value = context.constant(value.obj, "aux")
    return piece.text(value)


def without_aux(context: Context, result: Value) -> Value:
    """The value. The aux becomes a step with an effect, so that every derivative keeps it."""
    items = context.items(result)
    if items is None or len(items) != 2:
        raise UserError("with has_aux, the function must end in `return value, aux`")
    piece = Piece(context)
    template, anything = _text(context, piece, items[1]), fixed(types.ANYTHING)
    op = External(template=template, effect=True, discrete=True, is_aux=True, gives=anything)
    name_value(piece.emit(op), "aux", pinned=True)
    return items[0]
