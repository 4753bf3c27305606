"""Products and factorisations. Those of matrices go to BLAS and LAPACK."""

from collections.abc import Callable, Sequence
from functools import reduce
from string import digits

import numpy as np

from ...support.equations import split_equation
from .arithmetic import as_dtype, step
from .draft import Draft, cast
from .joins import array, with_axis
from .loops import INT, ONE, ZERO, DType, Expr, Index, Inexpressible, Load, Run, Size, call, product
from .reductions import summed
from .table import LOWERINGS, lowers
from .values import Tensor, Value, axes, constant, integer, places_in, shape_of
from .views import reshape, transpose

# Beyond this many products in all, NumPy's search for an order of contraction pays.
_MOST_PRODUCTS = 1 << 14


def _float_dtype(*given: Tensor) -> DType:
    dtype = np.result_type(*(x.dtype for x in given))
    if dtype.kind != "f":
        raise Inexpressible(f"linear algebra on {dtype}")
    return dtype


def _contracted(draft: Draft, terms: Sequence[str], output: str, given: Sequence[Tensor]) -> Tensor:
    sizes: dict[str, Size] = {}
    for term, operand in zip(terms, given, strict=True):
        for letter, size in zip(term, operand.shape, strict=True):
            (sizes[letter],) = draft.broadcast((sizes.get(letter, size),), (size,))
    letters, dtype = [*sizes], _float_dtype(*given)
    if len(letters) > 2 and len(given) > 1:
        draft.at_most(product(sizes.values()), Size.of(_MOST_PRODUCTS))

    def entry(index: Index) -> Expr:
        places = ([index[letters.index(x)] for x in term] for term in terms)
        factors = (cast(x, place, dtype) for x, place in zip(given, places, strict=True))
        return reduce(lambda x, y: call("_0 * _1", x, y), factors)

    shape, gone = (*sizes.values(),), [i for i, x in enumerate(letters) if x not in output]
    total = (
        summed(draft, shape, gone, dtype, entry) if gone else draft.computed(shape, dtype, entry)
    )
    index = [axes(len(output))[output.index(x)] if x in output else ZERO for x in letters]
    return total.viewed([sizes.get(x, ONE) for x in output], index)


def _equation(subscripts: Value, given: Sequence[Tensor]) -> tuple[list[str], str]:
    """With a digit for each axis that an ellipsis stands for."""
    inputs, output = split_equation(constant(subscripts))
    pairs = [*zip(inputs, given, strict=True)]
    spans = [digits[: (x.rank + 3 - len(term)) * ("..." in term)][::-1] for term, x in pairs]
    terms = [term.replace("...", span) for (term, _), span in zip(pairs, spans, strict=True)]
    if any(spans) and "..." not in output:
        raise Inexpressible("an ellipsis that the output of einsum lacks")
    return terms, output.replace("...", max(spans, key=len))


@lowers("einsum", only_in_loops=True)
def _einsum(draft: Draft, subscripts: Value, operands: Value) -> Tensor:
    given = [array(draft, x) for x in operands]
    terms, output = _equation(subscripts, given)
    if not set(output) <= set("".join(terms)) or len(set(output)) < len(output):
        raise Inexpressible("a repeated or new letter in the output of einsum")
    return _contracted(draft, terms, output, given)


@lowers("einsum_onto", only_in_loops=True)
def _einsum_onto(draft: Draft, subscripts: Value, shape: Value, operands: Value) -> Value:
    given = [array(draft, x) for x in operands]
    terms, output = _equation(subscripts, given)
    if len(set(output)) < len(output):
        raise Inexpressible("a repeated letter in the output of einsum")
    total = _contracted(draft, terms, output, given)
    return LOWERINGS["unbroadcast"](draft, total, shape)


def _in_rows(draft: Draft, matrix: Tensor, dtype: DType) -> tuple[Load, bool]:
    """A matrix whose rows lie end to end, and whether it is the transpose of the one given."""
    for is_transposed, given in enumerate([matrix, transpose(draft, matrix)]):
        entry = given.entry
        if (
            isinstance(entry, Load)
            and given.dtype == dtype
            and entry.slot.shape[-2:] == given.shape
            and not (entry.slot.has_spare_rows and len(entry.index) == 2)
        ):
            first, last = entry.index[:-2], entry.index[-2:]
            if last == places_in(given.shape) and not any(x in axes(2) for x in first):
                draft.contiguous.add(entry.slot)
                return Load(entry.slot, first), bool(is_transposed)
    return _whole(draft.copied(matrix, dtype)), False


def _whole(own: Tensor) -> Load:
    assert own.whole
    return Load(own.whole)


@lowers("matmul", only_in_loops=True)
def _matmul(draft: Draft, x1: Value, x2: Value) -> Tensor:
    left, right = array(draft, x1), array(draft, x2)
    if not (0 < left.rank <= 2 and 0 < right.rank <= 2):
        raise Inexpressible("a product of stacks of matrices")
    inner = draft.equal(left.shape[-1], right.shape[0])
    first, second = "ik"[-left.rank :], "kj"[: right.rank]
    if left.rank + right.rank < 4 or ONE in (*left.shape, *right.shape):
        return _contracted(draft, [first, second], (first + second).replace("k", ""), [left, right])
    draft.at_most(ONE, inner)
    dtype = _float_dtype(left, right)
    (a, turns_a), (b, turns_b) = _in_rows(draft, left, dtype), _in_rows(draft, right, dtype)
    found = Tensor.of(draft.slot(dtype, (left.shape[0], right.shape[1])))
    turns = f", transpose_a={turns_a}, transpose_b={turns_b}"
    out = _whole(found)
    draft.emit(Run(call(f"gemm(_0, _1, _2{turns})", a, b, out), (out,), draft.quote))
    return found


@lowers("dot", only_in_loops=True)
def _dot(draft: Draft, a: Value, b: Value) -> Value:
    left, right = array(draft, a).strong(), array(draft, b).strong()
    return (
        _matmul(draft, left, right)
        if left.shape and right.shape
        else step(draft, "multiply", left, right)
    )


@lowers("matmul_shape")
def _matmul_shape(draft: Draft, left: Value, right: Value) -> Value:
    first, second = shape_of(left), shape_of(right)
    draft.equal(first[-1], second[-min(len(second), 2)])
    batch = draft.broadcast(first[:-2], second[:-2])
    return tuple(map(integer, (*batch, *first[-2:-1], *second[1:][-1:])))


def _columns(draft: Draft, matrix: Tensor, dtype: DType, name: str) -> Tensor:
    """A copy in the order of LAPACK, which it may overwrite."""
    if matrix.rank != 2:
        raise Inexpressible("a factorisation of a stack of matrices")
    found = Tensor.of(draft.slot(dtype, matrix.shape[::-1], (name,)))
    draft.assign(found, transpose(draft, matrix))
    return found


def _square(draft: Draft, a: Tensor, dtype: DType) -> Tensor:
    draft.at_most(ONE, draft.equal(*a.shape[-2:]))
    return _columns(draft, a, dtype, "factors")


def _lapack(draft: Draft, template: str, *own: Tensor) -> None:
    arrays = tuple(map(_whole, own))
    draft.emit(Run(call(template, *arrays), arrays, draft.quote))


def _pivots(draft: Draft, factors: Tensor) -> Tensor:
    return Tensor.of(draft.slot(np.dtype(np.int32), factors.shape[:1], ("pivots",)))


def _solved(draft: Draft, a: Value, b: Value, solve: Callable[[Tensor, Tensor], None]) -> Tensor:
    matrix, sides = array(draft, a), array(draft, b)
    dtype = _float_dtype(matrix, sides)
    draft.equal(matrix.shape[0], sides.shape[0])
    columns = with_axis(sides, 1) if sides.rank == 1 else sides
    solution = _columns(draft, columns, dtype, draft.names[0])
    solve(_square(draft, matrix, dtype), solution)
    return reshape(draft, transpose(draft, solution), tuple(map(integer, sides.shape)))


@lowers("solve", only_in_loops=True)
def _solve(draft: Draft, a: Value, b: Value) -> Tensor:
    return _solved(
        draft, a, b, lambda x, y: _lapack(draft, "gesv(_0, _1, _2)", x, _pivots(draft, x), y)
    )


@lowers("inv", only_in_loops=True)
def _inv(draft: Draft, a: Value) -> Tensor:
    matrix = array(draft, a)
    identity = LOWERINGS["eye"](draft, integer(matrix.shape[-1]))
    return _solve(draft, matrix, as_dtype(draft, identity, _float_dtype(matrix)))


@lowers("triangular_solve", only_in_loops=True)
def _triangular_solve(
    draft: Draft, a: Value, b: Value, trans: Value, lower: Value, unit_diagonal: Value
) -> Tensor:
    flags = constant((bool(lower), trans not in (0, "N"), bool(unit_diagonal)))
    template = "trtrs(_0, _1, lower={}, transpose={}, unit_diagonal={})".format(*flags)
    return _solved(draft, a, b, lambda x, y: _lapack(draft, template, x, y))


@lowers("cholesky", only_in_loops=True)
def _cholesky(draft: Draft, a: Value, upper: Value = False) -> Value:
    matrix = array(draft, a)
    factors = _square(draft, matrix, _float_dtype(matrix))
    _lapack(draft, f"potrf(_0, lower={not constant(upper)})", factors)
    return LOWERINGS["triu" if upper else "tril"](draft, transpose(draft, factors))


def _pivot_entries(draft: Draft, a: Value) -> Tensor:
    """The diagonal of a matrix's LU factors, with a sign for each exchange of rows."""
    matrix = array(draft, a)
    factors = _square(draft, matrix, _float_dtype(matrix))
    pivots = _pivots(draft, factors)
    _lapack(draft, "getrf(_0, _1)", factors, pivots)

    def entry(index: Index) -> Expr:
        stays = call("_0 == _1", cast(pivots, index, INT), index[0] + 1)
        return call("select(_0, _1, -_1)", stays, factors.at(index * 2))

    return draft.computed(pivots.shape, factors.dtype, entry)


@lowers("det", only_in_loops=True)
def _det(draft: Draft, a: Value) -> Value:
    sign, size = _slogdet(draft, a)
    return step(draft, "multiply", sign, step(draft, "exp", size))


@lowers("slogdet", only_in_loops=True)
def _slogdet(draft: Draft, a: Value) -> tuple[Value, Value]:
    entries = _pivot_entries(draft, a)
    size = summed(
        draft, entries.shape, [0], entries.dtype, lambda i: call("np.log(abs(_0))", entries.at(i))
    )
    return LOWERINGS["prod"](draft, step(draft, "sign", entries)), reshape(draft, size, ())


@lowers("cofactors", only_in_loops=True)
def _cofactors(draft: Draft, a: Value) -> Value:
    """NumPy's code has another way for a matrix that is singular, or nearly so."""
    determinant, inverse = _det(draft, a), transpose(draft, _inv(draft, a))
    draft.require(call(f"abs(_0) >= {np.finfo(inverse.dtype).tiny}", determinant.entry))
    return _require_finite(draft, step(draft, "multiply", determinant, inverse))


@lowers("asarray_chkfinite")
def _require_finite(draft: Draft, value: Value) -> Tensor:
    given = array(draft, value)
    with draft.nest(given.shape) as index:
        draft.require(call("np.isfinite(_0)", given.at(index)))
    return given


def _without_nan(draft: Draft, plain: Tensor) -> Tensor:
    """Only a NaN makes a masked product differ from the plain one."""
    with draft.nest(plain.shape) as index:
        draft.require(call("not np.isnan(_0)", plain.at(index)))
    return plain


@lowers("masked_matmul", only_in_loops=True)
def _masked_matmul(draft: Draft, x1: Value, x2: Value, slot: Value) -> Tensor:
    return _without_nan(draft, _matmul(draft, x1, x2))


@lowers("masked_einsum", only_in_loops=True)
def _masked_einsum(
    draft: Draft, subscripts: Value, shape: Value, slot: Value, operands: Value
) -> Tensor:
    return _without_nan(draft, _einsum_onto(draft, subscripts, shape, operands))
