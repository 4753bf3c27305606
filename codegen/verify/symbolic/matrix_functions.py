"""The exponential and the square root of a matrix, and Sylvester's equation."""

from ..algebra.matrix_functions import TIME
from ..terms import Term, term
from . import dims
from .dims import Dim
from .spectra import defined_unless_zero, marked, matrix_sizes, part
from .tensors import At, Field, Tensor, bound_index, flat, same_place, summed


def _exponential(a: Tensor, stage: str, batch: At, place: At) -> Term:
    inner = bound_index(a.shape[-2:], batch + place)
    body = a.broadcast_entry(batch + inner)
    return term("exponential", body, data=stage, at=flat(place), bound=flat(inner))


def expm(a: Tensor) -> Tensor:
    dims.equal(*matrix_sizes(a))
    return Tensor(a.shape, a.field, lambda at: _exponential(a, "whole", at[:-2], at[-2:]))


def expm_derivative(a: Tensor, e: Tensor) -> Tensor:
    size = dims.equal(dims.equal(*matrix_sizes(a)), dims.equal(*matrix_sizes(e)))

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            (row, column), (r, c, t), batch = at[-2:], inner, at[:-2]
            early = _exponential(a, "early", batch, (row, r, t))
            late = _exponential(a, "late", batch, (c, column, t))
            return early * e.broadcast_entry((*batch, r, c)) * late

        return summed([size, size, Dim((TIME,))], at, body)

    return Tensor(dims.broadcast(a.shape, e.shape), max(a.field, e.field), entry)


def _inverse_map(a: Tensor, b: Tensor, batch: At, place: At) -> Term:
    """Of the map from x to a x + x b. With no place, its determinant."""
    i, j, r, c = inner = bound_index([a.shape[-1], b.shape[-1]] * 2, batch + place)
    left = a.broadcast_entry((*batch, i, r)) * same_place(j, c)
    right = same_place(i, r) * b.broadcast_entry((*batch, c, j))
    return term("map_inverse", left + right, at=flat(place), bound=flat(inner))


def solve_sylvester(a: Tensor, b: Tensor, q: Tensor) -> Tensor:
    pairs = zip((a, b), matrix_sizes(q), strict=True)
    sizes = tuple(dims.equal(dims.equal(*matrix_sizes(x)), size) for x, size in pairs)

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            return _inverse_map(a, b, at[:-2], at[-2:] + inner) * q.broadcast_entry(at[:-2] + inner)

        return defined_unless_zero(_inverse_map(a, b, at[:-2], ()), summed(sizes, at, body))

    batch = dims.broadcast(*(x.shape[:-2] for x in (a, b, q)))
    return Tensor(batch + sizes, max(a.field, b.field, q.field), entry)


def sqrtm(a: Tensor) -> Tensor:
    size = dims.equal(*matrix_sizes(a))
    root = part(a, "sqrtm complex", "root", (size, size), Field.COMPLEX)
    regular = Tensor(a.shape[:-2], Field.COMPLEX, lambda at: _inverse_map(root, root, at, ()))
    return marked(root, len(a.shape) - 2, defined_unless_zero, regular)
