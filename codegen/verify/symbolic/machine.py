"""The meaning of every primitive on symbolic arrays."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ...ir.graph import UNASSIGNED
from ...ir.interpret import Arm, Machine
from ...ir.primitives import PRIMITIVES
from .. import terms
from ..formulas import FormulaRunner, has_formula
from ..meanings import meanings_in
from ..outcomes import OutOfReach
from . import (
    assignments,
    containers,
    dims,
    distances,
    factorisations,
    filters,
    fourier,
    indexing,
    kernels,
    layers,
    linear_algebra,
    matrix_functions,
    moves,
    outputs,
    products,
    scans,
    solves,
    sorting,
    spectra,
    structure,
    tables,
)
from .dims import Dim, as_shape, shape_value
from .elementwise import cast, elementwise, is_modelled
from .tensors import ON_FIELDS, Field, Tensor, as_tensor

_LARGEST_FLOAT = terms.term("exp", terms.entry("<log of the largest float>"))
_FLOAT_EPSILON = terms.term("exp", terms.entry("<log of the gap between floats>"))
_THEMSELVES = frozenset({Tensor, Dim, int, str, type(None)})
_MOST_RESULTS = 50_000
_RESULTS: dict[Any, Any] = {}


def _cotangent(g: Tensor, shape: Any, dtype: Field) -> Tensor:
    if g.shape != as_shape(shape):
        raise ValueError("the shape expected of the cotangent is not the output's")
    return cast(g, max(dtype, Field.REAL))


def _einsum(subscripts: str, operands: tuple[Any, ...], shape: Any = None) -> Tensor:
    target = None if shape is None else as_shape(shape)
    return products.einsum(subscripts, [as_tensor(operand) for operand in operands], target)


_ON_ARRAYS, _OTHERS = meanings_in(
    Tensor,
    *(distances, factorisations, filters, fourier, indexing, layers, linear_algebra, moves),
    *(assignments, matrix_functions, outputs, products, scans, solves, sorting, spectra, structure),
)
# Those whose functions have other names, or other arguments.
_ON_ARRAYS |= {
    "as_dtype": cast,
    "copy": lambda x: x,
    "cotangent": _cotangent,
    "sum": structure.total,
    "max": structure.greatest,
    "min": structure.least,
    "greatest_entry": lambda x: structure.greatest(x, None, False, None),
    "split": lambda x, places, axis, evenly: moves.cut(x, axis, "concatenate"),
    "unstack": partial(moves.cut, joined_by="stack"),
    "broadcast_to": lambda x, shape: structure.broadcast_to(x, as_shape(shape)),
    "unbroadcast": lambda x, shape: structure.unbroadcast(x, as_shape(shape)),
    "matmul": lambda x, y: products.matmul(x, as_tensor(y)),
    "dot": lambda x, y: products.dot(x, as_tensor(y)),
    "tril": partial(solves.triangle, lower=True),
    "triu": partial(solves.triangle, lower=False),
    "solve": lambda a, b: solves.solve(a, as_tensor(b)),
    "inv": solves.inverse,
    "det": solves.determinant,
    "resized": kernels.resized,
    "unsort_by": partial(sorting.sort_by, back=True),
    "convolution": lambda x, y, start, shape, _: filters.convolution(x, y, start, shape, False),
    "correlation": lambda x, y, start, shape, _: filters.convolution(x, y, start, shape, True),
    # No formula can look into a shape that is not a tuple.
    "shape": lambda x: x.shape[0] if _is_shapeless(x) else shape_value(x.shape),
    "ndim": lambda x: len(x.shape),
    "len": lambda x: x.shape[0].as_value(),
    "size": lambda x, axis: structure.reduced_size(x.shape, axis).as_value(),
    "dtype": lambda x: x.field,
    "iscomplexobj": lambda x: x.is_complex,
    "not": lambda x: elementwise("logical_not", _single(x)),
}
_AS_IN_MODULES = ("interleaved", "adjoint_norm", "transform_axes", "transform_lengths")
_OTHERS |= {
    **{name: PRIMITIVES[name].implementation() for name in _AS_IN_MODULES},
    **containers.MEANINGS,
    **layers.LAYOUTS,
    **ON_FIELDS,
    "einsum": _einsum,
    "einsum_onto": lambda subscripts, shape, operands: _einsum(subscripts, operands, shape),
    "einsum_shape": lambda *args: shape_value(_einsum(*args).shape),
    "slice": lambda bounds: slice(*bounds),
    "eye": lambda size: solves.eye(dims.as_dim(size)),
    "largest_float": lambda _: Tensor((), Field.REAL, lambda _: _LARGEST_FLOAT),
    "float_epsilon": lambda _: Tensor((), Field.REAL, lambda _: _FLOAT_EPSILON),
    "broadcast_shapes": lambda shapes: shape_value(dims.broadcast(*map(as_shape, shapes))),
    "matmul_shape": lambda *shapes: shape_value(products.matmul_shape(*map(as_shape, shapes))),
    "reduced_shape": lambda x, *rest: shape_value(structure.reduced_shape(as_shape(x), *rest)),
    "reduced_size": lambda x, axis: structure.reduced_size(as_shape(x), axis).as_value(),
}
# Arguments that must be known when a graph runs, not symbolic.
_FLAGS = (
    *("keepdims", "lower", "upper", "unit_diagonal", "skip_diagonal", "transposed"),
    *("trans", "layout", "subscripts", "metric", "ord"),
)


# They mean the same whatever axes their array has.
_ON_ANY_SHAPE = frozenset(
    {"shape", "dtype", "iscomplexobj", "cotangent", "as_dtype", "copy", "reshape", "scatter_add"}
    | {"conj", "negative", "ones_like", "zeros_like"}
)


def has_model(name: str) -> bool:
    """Whether the provers know a primitive by themselves, and so never run its formula."""
    return name in _ON_ARRAYS or name in _OTHERS or is_modelled(name)


def _is_shapeless(value: Any) -> bool:
    if isinstance(value, tuple | Tensor):
        return any(map(_is_shapeless, value.shape if isinstance(value, Tensor) else value))
    return isinstance(value, Dim) and dims.is_shapeless(value)


def _on_shapeless(name: str, args: list[Any]) -> Tensor:
    if name in ("unbroadcast", "unbroadcast_copy") and not _is_shapeless(args[1]):
        return assignments.from_selection(*args)
    if name == "where" and len({as_tensor(x).shape for x in args} - {()}) == 1:
        return elementwise(name, *args)
    raise OutOfReach(f"'{name}' is applied to an array whose rank the provers do not know")


@cache
def _flags_of(name: str) -> list[tuple[int, str]]:
    return [x for x in enumerate(PRIMITIVES[name].signature.parameters) if x[1] in _FLAGS]


def _single(value: Any) -> Tensor:
    truth = cast(value, Field.BOOLEAN)
    if dims.flattened(truth.shape).digits:
        raise ValueError("`if` and `not` need one value; use `where` on arrays")
    return structure.reshape(truth, ())


def _is_size(value: Any) -> bool:
    return isinstance(value, Dim) or (type(value) is int and value > 0)


def _exactly(value: Any) -> Any:
    """A key. Unlike in Python, 1, 1.0 and True differ."""
    if isinstance(value, tuple):
        return tuple([x if type(x) in _THEMSELVES else _exactly(x) for x in value])
    if isinstance(value, slice):
        return slice, _exactly((value.start, value.stop, value.step))
    return type(value), value if type(value).__hash__ is not None else object()


def _once(name: str, args: list[Any], compute: Callable[[], Any]) -> Any:
    """A rule's graphs, its cases and its module's text all repeat each other's steps."""
    key = _exactly((name, *args))
    if (result := _RESULTS.get(key)) is None:
        if len(_RESULTS) >= _MOST_RESULTS:
            _RESULTS.clear()
        result = _RESULTS[key] = compute()
    return result


class SymbolicMachine(Machine):
    """Runs a definition first, and then graphs that may assume no more than it did."""

    def __init__(self) -> None:
        self.in_definition = True
        self._has_shapeless = False
        self._same_sizes: set[frozenset[Dim]] = set()

    def apply(self, name: str, args: list[Any]) -> Any:
        for slot, parameter in _flags_of(name):
            if slot < len(args) and isinstance(args[slot], Tensor | Dim):
                raise OutOfReach(f"'{parameter}' of {name} must be a flag or a choice")
        if self._has_shapeless and name not in _ON_ANY_SHAPE and _is_shapeless(tuple(args)):
            return _on_shapeless(name, args)
        self._has_shapeless |= name == "squeeze" or indexing.Token in map(type, args)
        if name == "squeeze":
            x = as_tensor(args[0])
            return structure.reshape(x, moves.squeezed(x.shape, args[1]), self._may_reshape)
        if name == "reshape":
            return structure.reshape(as_tensor(args[0]), args[1], self._may_reshape)
        if name in ("einsum", "einsum_onto"):
            return _once(name, args, lambda: _OTHERS[name](*args))
        if name in _OTHERS:
            return _OTHERS[name](*args)
        if name == "range":
            raise OutOfReach("no proof for all sizes follows a loop whose length is not fixed")
        if not has_model(name) and has_formula(name):
            runner = FormulaRunner(self, tables.table, tables.by_table, tables.not_followed)
            return _once(name, args, lambda: runner.value(name, args))
        if args and isinstance(args[0], tuple) and name not in ("add", "multiply"):
            raise OutOfReach(f"the provers cannot follow '{name}' on a tuple that holds sizes")
        if name in _ON_ARRAYS:
            return _once(name, args, lambda: _ON_ARRAYS[name](as_tensor(args[0]), *args[1:]))
        if name == "greater" and (longer := spectra.is_longer(*args)) is not None:
            return longer
        if name == "multiply" and all(map(_is_size, args)):
            return dims.flattened(as_shape(tuple(args))).as_value()
        if name == "floor_divide" and all(map(_is_size, args)):
            quotient = dims.quotient(*as_shape(tuple(args)))
            return quotient.as_value() if quotient else elementwise(name, *args)
        if PRIMITIVES[name].by_entry:
            return _once(name, args, lambda: elementwise(name, *args))
        raise OutOfReach(f"the provers cannot follow '{name}' of a size or a number")

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        if not isinstance(condition, Tensor):
            return then() if condition else orelse()
        test = _single(condition)
        if (truth := test.entry(()).rational) is not None:
            return then() if truth else orelse()
        try:
            return [_merged(test, *pair) for pair in zip(then(), orelse(), strict=True)]
        except dims.Unsettled as unsettled:  # its sizes would be wrongly imposed on both arms
            raise OutOfReach(f"under a branch on a number, {unsettled}") from None
        except (ValueError, TypeError, LookupError) as error:
            raise OutOfReach(f"under a branch on a number: {error}") from None

    def _may_reshape(self, source: Dim, target: Dim) -> bool:
        if self.in_definition:
            self._same_sizes.add(frozenset((source, target)))
        permuted = sorted(source.digits) == sorted(target.digits)
        return permuted or frozenset((source, target)) in self._same_sizes


def _merged(test: Tensor, first: Any, second: Any) -> Any:
    if first is UNASSIGNED.value or second is UNASSIGNED.value:
        return second if first is UNASSIGNED.value else first
    if type(first) is type(second) and first == second:
        return first
    arms = as_tensor(first), as_tensor(second)
    if arms[0].shape != arms[1].shape or arms[0].is_complex != arms[1].is_complex:
        raise ValueError("the two arms differ in shape or dtype")
    return elementwise("where", test, *arms)
