"""Attributes and methods of arrays, containers and other run-time objects."""

from collections.abc import Sequence

import numpy as np

from ..errors import UserError, suggestion
from ..ir.external import External
from ..ir.graph import Var
from . import catalogue, rewrites, standard
from .changes import change
from .constants import constant_method
from .context import Context
from .externals import Piece, discrete
from .library import apply_model, differentiable_call, emit_call, replace_content, with_arguments
from .operators import append, extend, gathered, joined
from .rewrites import arrays, containers
from .signatures import Bound, Keywords, bind
from .sorts import NUMBERS, Sort
from .spelling import Origin
from .subscripts import get_item
from .values import NONE, Cell, Failure, Held, Keyed, Known, Spread, Stream, Tupled, Value
from .views import note_view

_FACTS = {
    "shape": Sort.SHAPE,
    "dtype": Sort.SCALAR,
    "_fields": Sort.TUPLE,
    "flags": Sort.UNKNOWN,
    "strides": Sort.SHAPE,
    **dict.fromkeys(("ndim", "size", "nnz", "itemsize", "nbytes"), Sort.INTEGER),
}
_VIEWS = {"T": np.transpose, "mT": np.matrix_transpose, "real": np.real, "imag": np.imag}
_PROTOCOLS = {"__array__": np.asarray, "__array_namespace__": standard.namespace}
GROWING = {"append": append, "extend": extend}
_RESULT_FIELDS = {"sign": 0, "logabsdet": 1}
_SPARSE_METHODS = {"toarray", "todense", "tocsr", "tocsc", "tocoo", "multiply", "power", "getrow"}


def _public(*kinds: type) -> set[str]:
    return {x for kind in kinds for x in dir(kind) if x[0] != "_" and callable(getattr(kind, x))}


_DRAWS = _public(np.random.Generator, np.random.RandomState)
_METHODS = (
    _public(np.ndarray, dict, list, str, float, int) | _SPARSE_METHODS | {"to_numpy"} | _DRAWS
)


def _fact(context: Context, owner: Value, content: Held, name: str) -> Value:
    specimens = context.facts.specimens(content.atom)
    found = {getattr(x, name, None) for x in specimens} if name in ("dtype", "ndim") else ()
    if len(found) == 1 and not any(x is None for x in found):
        return Known(*found)
    context.findings.asks_types = True
    fact = discrete(context, f"{{}}.{name}", owner, sort=_FACTS[name], noun=name.strip("_"))
    if name == "dtype" and found and not any(x is None for x in found):
        context.facts.options[context.hold(fact)] = [*found]
    ranks = {getattr(x, "ndim", None) for x in specimens}
    if name == "shape" and len(ranks) == 1 and (rank := ranks.pop()) is not None:
        return Tupled(tuple(get_item(context, fact, Known(axis)) for axis in range(rank)))
    return fact


def array_attribute(context: Context, owner: Value, name: str) -> Value:
    """An attribute of a value of run time."""
    content = context.content(owner)
    if not isinstance(content, Held):
        raise UserError(f"`.{name}` cannot be read of this value; if it is a method, call it")
    if name in _FACTS:
        return _fact(context, owner, content, name)
    if name == "device" and context.sort(owner) in NUMBERS:
        return Known("cpu")
    if not hasattr(np.ndarray, name):
        context.findings.asks_types = context.findings.reads_fields = True
    piece, view = Piece(context), _VIEWS.get(name)
    op = External(
        template=f"{piece.text(owner)}.{name}",
        noun=name.lower() if not view else "view",
        refusal=f"`.{name}` has no gradient rule here",
        keeps_sparse=True,
    )

    def meaning(inner: Context, values: list[Value]) -> Value:
        if view or name == "flat":
            return inner.call(view or np.ravel, *values)
        if hasattr(np.ndarray, name):
            raise UserError("use a NumPy function in its place")
        if name in _RESULT_FIELDS and content.sort is Sort.TUPLE:
            return get_item(inner, values[0], Known(_RESULT_FIELDS[name]))
        return inner.call(arrays.field, *values, Known(name))

    context.findings.is_complex |= name in catalogue.COMPLEX_AWARE
    kept = context.sort(owner) if context.sort(owner) in NUMBERS else Sort.NUMERIC
    sort = kept if view else Sort.UNKNOWN
    result = context.value(piece.emit(op, meaning), sort, piece.shared_region())
    if isinstance(result, Cell) and isinstance(owner, Cell) and name in ("T", "mT", "flat"):
        result.base = owner
    return note_view(context, result, name, owner)


def _on_known_dict(
    context: Context, owner: Cell, content: Keyed, name: str, args: Sequence[Value]
) -> Value | None:
    key = context.plain(args[0]) if args else None
    if name == "keys":
        return context.lift(tuple(content.items))
    if name == "copy":
        return context.call(dict, owner)
    if name == "pop" and key and (key.obj in content.items or len(args) > 1):
        change(context, owner, Keyed({k: x for k, x in content.items.items() if k != key.obj}))
        return content.items.get(key.obj, args[-1])
    if name == "pop" and key:
        raise Failure(KeyError, f"there is no key {key.obj!r}")
    return None


def _on_containers(
    context: Context, owner: Cell, name: str, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    content, sort = context.content(owner), context.sort(owner)
    if isinstance(content, Keyed) and (
        found := _on_known_dict(context, owner, content, name, args)
    ):
        return found
    match name, args:
        case "items" | "values", []:
            return Stream(name, (owner,))
        case "copy", [] if sort is Sort.LIST:
            return joined(context, [owner], Sort.LIST)
        case "sort", _ if sort is Sort.LIST:
            replace_content(context, owner, context.call(sorted, owner, **keywords))
            return NONE
        case "sort", _ if sort in NUMBERS:
            return context.call(standard.sort, owner, *args, **keywords)
        case "remove", [item] if sort is Sort.LIST:
            place = call_method(context, owner, "index", [item], {})
            call_method(context, owner, "pop", [place], {})
            return NONE
        case "pop" | "insert" | "reverse", _ if sort is not Sort.DICT:
            may_be_set = sort is Sort.UNKNOWN and context.in_library and not context.varies(owner)
            items = context.call(list, owner) if may_be_set and not args else owner
            both = context.call(getattr(containers, f"list_{name}"), items, *args)
            assert isinstance(both, Tupled)
            replace_content(context, owner, both.items[0])
            return both.items[1]
        case "get" | "update" | "setdefault" | "fill", _:
            rewrite = getattr(arrays if name == "fill" else containers, name)
            return context.call(rewrite, owner, *args, **keywords)
    return None


def _as_function(context: Context, name: str, args: Sequence[Value], keywords: Keywords) -> Value:
    """An array's method as the NumPy function that does the same."""
    owner, *rest = args
    is_spread = len(rest) > 1 or any(isinstance(x, Spread) for x in rest)
    if name in ("reshape", "transpose") and is_spread:
        rest = [gathered(context, rest, Sort.TUPLE)]
    if name in rewrites.METHODS:
        return apply_model(context, rewrites.METHODS[name], Bound([owner, *rest], keywords, {}))
    if not callable(getattr(np, name, None)) or not hasattr(np.ndarray, name):
        raise UserError("write it with NumPy functions")
    function = getattr(np, name)
    bound = bind(function, [owner, *rest], keywords)
    return differentiable_call(context, Origin("numpy", name), function, bound)


def _on_unread_object(
    context: Context, owner: Value, name: str, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    """A method of what a library's call has made. It runs as it stands, but only on data."""
    node = context.builder.producers.get(getattr(context.content(owner), "atom", Var()))
    maker = getattr(node, "op", None)
    if not (isinstance(maker, External) and maker.imports and maker.refusal) or maker.meaning:
        return None
    if context.varies(*args, *keywords.values()):
        raise UserError(maker.refusal, getattr(node, "position", None))
    piece = Piece(context)
    op = External(
        template=f"{piece.text(owner)}.{name}({piece.arguments(args, keywords)})",
        refusal=maker.refusal,
        effect=True,
        is_foreign=True,
        imports=maker.imports,
    )
    return emit_call(context, piece, op, f"{name}_result", None, views=True)


def call_method(
    context: Context, owner: Value, name: str, args: Sequence[Value], keywords: Keywords
) -> Value:
    if name in GROWING and isinstance(owner, Cell) and len(args) == 1:
        GROWING[name](context, owner, args[0])
        return NONE
    if found := constant_method(context, owner, name, args, keywords):
        return found
    if isinstance(owner, Cell) and (found := _on_containers(context, owner, name, args, keywords)):
        return found
    if name in _PROTOCOLS and context.sort(owner) in NUMBERS:
        return context.call(_PROTOCOLS[name], owner, *args, **keywords)
    if name == "setflags":  # it only guards against a change, and those are followed
        return NONE
    function = getattr(np, name, None) if hasattr(np.ndarray, name) else None
    writes = getattr(bind(function, [owner, *args], keywords).options.get("out", NONE), "obj", 0)
    if name in catalogue.CHANGING or name == "pop" or writes is not None:
        context.findings.asks_types |= name in ("sort", "remove")
        raise UserError(f"`.{name}()` changes a value in place here; assign a new value instead")
    if name not in _METHODS:
        context.findings.asks_types = True
        if found := _on_unread_object(context, owner, name, args, keywords):
            return found
        hint = suggestion(name, _METHODS) or "; pass in its result, or call a function instead"
        raise UserError(f"`.{name}()` is no method of an array, a container or a generator{hint}")
    piece, may_share = Piece(context), "copy" in keywords or (name == "astype" and len(args) > 4)
    kind = _kind(context, args[0] if args else keywords.get("dtype")) if name == "astype" else ""
    draws = name in _DRAWS - _SPARSE_METHODS or (name == "power" and len(args) > 1)
    op = External(
        template=f"{piece.text(owner)}.{name}({piece.arguments(args, keywords)})",
        refusal=f"`.{name}()` has no gradient rule here",
        discrete=kind not in ("", "f", "c"),
        effect=draws,
        fresh=name == "astype" and not may_share,
        keeps_sparse=name not in ("toarray", "dot"),
    )
    meaning = with_arguments(
        [owner, *args], keywords, lambda inner, *given: _as_function(inner, name, *given)
    )
    may_be_container = name == "copy" and context.sort(owner) not in NUMBERS
    views = name in catalogue.VIEWING or may_share
    result = emit_call(context, piece, op, "text" if kind in ("S", "U") else name, meaning, views)
    if name == "copy" and isinstance(result, Cell) and isinstance(owner, Cell):
        if may_be_container:  # a list's copy holds the same items
            result.region.items.join(owner.region.items)
        result.value = Held(result.value.atom, context.sort(owner))
    return note_view(context, result, name, owner)


def _kind(context: Context, given: Value | None) -> str:
    dtype = context.plain(given) if given else None
    try:
        return np.dtype(dtype.obj).kind if dtype else ""
    except TypeError as error:
        raise UserError(str(error)) from None
