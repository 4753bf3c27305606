"""The objects of NumPy's that are indexed to make an array: `r_`, `c_` and their like."""

from collections.abc import Sequence

from ..ir.external import External
from . import rewrites
from .context import Context
from .externals import Piece
from .spelling import origin_of
from .values import Held, Known, Sort, Tupled, Value


def is_slice(context: Context, value: Value) -> bool:
    if isinstance(value, Known):
        return isinstance(value.obj, slice)
    content = context.content(value)
    return isinstance(content, Held) and bool(context.builder.made_by(content.atom, "slice"))


def index_parts(index: Value) -> Sequence[Value]:
    return index.items if isinstance(index, Tupled) else [index]


def index_trick(context: Context, helper: Known, index: Value) -> Value:
    """np.r_, np.c_, np.s_ and their like."""
    piece, name = Piece(context), str(origin_of(helper.obj))
    if name == "numpy.s_":
        return index
    parts = "".join(f"{piece.text(part)}, " for part in index_parts(index))
    template = f"{piece.library(helper.obj)}[{parts if isinstance(index, Tupled) else parts[:-2]}]"
    rewrite = {"numpy.r_": rewrites.row_join, "numpy.c_": rewrites.column_stack}.get(name)
    arrays = not any(
        is_slice(context, x) or isinstance(getattr(x, "obj", 0), str) for x in index_parts(index)
    )

    def meaning(inner: Context, values: list[Value]) -> Value:
        return inner.call(rewrite, Tupled(tuple(values)))

    refusal = f"there is no gradient rule for this use of {name}; use np.concatenate"
    op = External(template=template, refusal=refusal, fresh=True, gives_array=True)
    return context.value(piece.emit(op, meaning if rewrite and arrays else None), Sort.ARRAY)
