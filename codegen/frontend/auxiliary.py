"""The second half of `return value, aux`, which is handed back and never differentiated."""

from ..errors import UserError
from ..ir import types
from ..ir.builder import name_value
from ..ir.external import External
from ..ir.type_rules import fixed
from .classes import own_class
from .context import Context
from .externals import Piece
from .sharing import Region
from .spelling import known_text
from .values import Cell, Instance, Keyed, Known, Listed, Tupled, Value


def _class_text(context: Context, piece: Piece, kind: type) -> str:
    return piece.text(context.constant(kind, kind.__name__))


def _text(context: Context, piece: Piece, value: Value) -> str:
    """Unlike an operand, it may be or hold an object of any class."""
    content = value if isinstance(value, Tupled | Instance) else context.content(value)
    if isinstance(content, Keyed):
        pairs = content.items.items()
        texts = (f"{piece.library(key)}: {_text(context, piece, x)}" for key, x in pairs)
        return f"{{{', '.join(texts)}}}"
    if isinstance(content, Instance):
        source = content.source
        model = (
            _text(context, piece, source) if source else _class_text(context, piece, content.kind)
        )
        slots = content.attributes.items()
        given = {
            name: context.state.get(x)
            for name, (x, is_set) in slots
            if getattr(context.state.get(is_set), "obj", True)
        }
        return f"with_attributes({model}, {_text(context, piece, Cell(Keyed(given), Region()))})"
    if isinstance(content, Tupled | Listed):
        kind = own_class(value) if isinstance(content, Tupled) else None
        maker = kind and _class_text(context, piece, kind)
        items = "".join(f"{_text(context, piece, x)}, " for x in content.items)
        if isinstance(content, Listed):
            return f"[{items}]"
        if maker:
            return f"tuple.__new__({maker}, ({items}))"
        return (
            f"named_outputs(({items}), {(*content.fields,)!r})" if content.fields else f"({items})"
        )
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
    op = External(template=template, effect=True, discrete=True, aside="aux", gives=anything)
    name_value(piece.emit(op), "aux", pinned=True)
    return items[0]
