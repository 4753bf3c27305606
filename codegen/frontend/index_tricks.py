"""The objects of NumPy's that are indexed to make an array: `r_`, `c_` and their like."""

from collections.abc import Sequence

from ..ir.external import External
from ..ir.graph import Apply, Atom, If, Loop, Var, reads, regions, variables, walk
from ..ir.primitives import Kind
from .context import Context
from .externals import Piece
from .rewrites import arrays
from .sorts import NUMBERS, Sort
from .spelling import origin_of
from .values import Cell, Held, Known, Tupled, Value


def is_slice(context: Context, value: Value) -> bool:
    if isinstance(value, Known):
        return isinstance(value.obj, slice)
    content = context.content(value)
    return isinstance(content, Held) and bool(context.builder.made_by(content.atom, "slice"))


def index_parts(index: Value) -> Sequence[Value]:
    return index.items if isinstance(index, Tupled) else [index]


def _hidden_bounds(context: Context, value: Value) -> list[Var]:
    """What the bounds are made from, of any slice that a value may be or hold."""
    producers, found, seen = context.builder.producers, list[Var](), set[Atom]()
    waiting = [context.hold(value)]
    while waiting:
        atom = waiting.pop()
        node = producers.get(atom) if isinstance(atom, Var) and atom not in seen else None
        seen.add(atom)
        if bounds := context.builder.made_by(atom, "slice"):
            found += variables(context.builder.items(bounds[0]) or ())
        elif isinstance(node, Apply) and getattr(node.op, "kind", None) is Kind.CONTAINER:
            is_indexed = node.op.known_as in ("getitem", "item_of", "setitem")
            waiting += node.args[::2] if is_indexed else node.args
        elif isinstance(node, If | Loop):
            inside = {x for inner in walk([node]) for x in inner.results}
            inside |= {x for inner in walk([node]) for y in regions(inner) for x in y.params}
            slices = (x for x in walk([node]) if isinstance(x, Apply) and x.op.known_as == "slice")
            free = [x for x in reads([node]) if x not in inside]
            found += free * any(slices)
            waiting += free
    return found


def _text(context: Context, piece: Piece, part: Value) -> str:
    """A slice is written out, so that a gradient is seen to reach its bounds."""
    made = context.builder.made_by(context.hold(part), "slice") if isinstance(part, Cell) else None
    bounds = made and context.builder.items(made[0])
    if not bounds:
        return piece.text(part)
    return ":".join(piece.text(context.value(x, Sort.NUMERIC)) for x in bounds)


def index_trick(context: Context, helper: Known, index: Value) -> Value:
    """np.r_, np.c_, np.s_ and their like."""
    piece, name, parts = Piece(context), str(origin_of(helper.obj)), index_parts(index)
    if name == "numpy.s_":
        return index
    texts = "".join(f"{_text(context, piece, part)}, " for part in parts)
    template = f"{piece.library(helper.obj)}[{texts if isinstance(index, Tupled) else texts[:-2]}]"
    opaque = [x for x in parts if context.sort(x) not in NUMBERS and not is_slice(context, x)]
    hidden = [bound for part in opaque for bound in _hidden_bounds(context, part)]
    for bound in hidden:  # they are not printed, but a gradient must be seen to reach them
        piece.text(context.value(bound, Sort.NUMERIC))
    rewrite = {"numpy.r_": arrays.row_join, "numpy.c_": arrays.column_join}.get(name)
    are_arrays = not any(
        is_slice(context, x) or isinstance(getattr(x, "obj", 0), str) for x in parts
    )

    def meaning(inner: Context, values: list[Value]) -> Value:
        return inner.call(rewrite, *values)

    refusal = (
        f"there is no gradient rule for {name} with a slice or a string; use np.linspace for a "
        "slice's bounds, and np.concatenate or np.meshgrid"
    )
    op = External(template=template, refusal=refusal, fresh=True, gives_array=True)
    sort = Sort.UNKNOWN if name == "numpy.ogrid" else Sort.ARRAY
    return context.value(
        piece.emit(op, meaning if rewrite and are_arrays and not hidden else None), sort
    )
