"""Eigenvalues, singular values and QR, and where their vectors are defined."""

from collections.abc import Callable
from typing import Any

from .. import terms
from ..algebra.indices import Role, numbered
from ..algebra.spectra import FIRST_ROW, LAST_ROW, LEADING, SPARE
from ..outcomes import OutOfReach
from ..terms import ONE, Term, given, term
from . import dims
from .dims import UNIT, Dim
from .elementwise import cast, elementwise, mapped
from .numbers import nonzero, switching_at
from .solves import determinant, triangle
from .structure import adjoint, expand_dims, total
from .tensors import At, Field, Tensor, bound_index, flat, same_place, summed


def matrix_sizes(a: Tensor) -> tuple[Dim, Dim]:
    if len(a.shape) < 2:
        raise ValueError("a matrix is needed")
    if any(len(dim.digits) != 1 for dim in a.shape[-2:]):
        raise OutOfReach("the provers factorise no matrix whose size is 1 or a product of sizes")
    return a.shape[-2], a.shape[-1]


def is_longer(first: Any, second: Any) -> bool | None:
    """None unless the case says. It does so in the name of the longer size."""
    if not (isinstance(first, Dim) and isinstance(second, Dim)):
        return None
    if str(first).endswith(f" over {second})"):
        return True
    return False if first == second or str(second).endswith(f" over {first})") else None


def _aspect(a: Tensor) -> tuple[str, Dim]:
    """Its name, and the shorter size. Splits the case until it has one."""
    rows, columns = matrix_sizes(a)
    (m,), (n,), tall = rows.digits, columns.digits, is_longer(rows, columns)
    if m.value or n.value:
        raise OutOfReach("the provers factorise no matrix of a fixed size")
    if tall is None:
        longer = {m: dims.named(f"({rows} over {columns})")}
        wider = {n: dims.named(f"({columns} over {rows})")}
        raise dims.Unsettled(rows, columns, [longer, wider, {n: rows}])
    return ("tall", columns) if tall else ("square" if rows == columns else "wide", rows)


def part(a: Tensor, method: str, name: str, sizes: dims.Shape, field: Field) -> Tensor:
    """One result of a factorisation."""
    is_complex = "complex" in method

    def entry(at: At) -> Term:
        batch, inner = at[: len(a.shape) - 2], bound_index(a.shape[-2:], at)
        body, place = a.entry(batch + inner), flat(at[len(batch) :])
        return term("factor", body, data=(method, name, is_complex), at=place, bound=flat(inner))

    return Tensor(a.shape[:-2] + sizes, field, entry)


def _separation(values: Tensor) -> Tensor:
    def entry(batch: At) -> Term:
        (inner,) = bound_index(values.shape[-1:], batch)
        return term("separation", values.entry((*batch, inner)), bound=inner)

    return Tensor(values.shape[:-1], Field.REAL, entry)


def marked(x: Tensor, rank: int, mark: Callable[[Term, Term], Term], *guards: Tensor) -> Tensor:
    """`rank` is that of the batch. A guard has the batch's shape, and perhaps one axis more."""

    def entry(at: At) -> Term:
        value = x.entry(at)
        for guard in guards:
            inner = bound_index(guard.shape[rank:], at)
            marks = terms.total(flat(inner), mark(guard.entry(at[:rank] + inner), ONE))
            value = term("marked", marks, value)
        return value

    return Tensor(x.shape, x.field, entry)


def defined_unless_zero(guard: Term, value: Term) -> Term:
    return given(nonzero(guard), value)


def end_row(size: Any, last: bool) -> Tensor:
    name = LAST_ROW if last else FIRST_ROW
    return Tensor((dims.as_dim(size), UNIT), Field.BOOLEAN, lambda at: terms.entry(name, flat(at)))


def real_entries(vectors: Tensor) -> Tensor:
    return part(vectors, "", "real entries", vectors.shape[-2:], Field.BOOLEAN)


def _pivots(vectors: Tensor, pinned: Tensor) -> list[Tensor]:
    chosen = total(elementwise("where", pinned, vectors, 0), -2, None, False)
    return [cast(chosen, Field.REAL)] * vectors.is_complex


def _method(a: Tensor, *words: str) -> str:
    return " ".join([*words, *["complex"] * a.is_complex])


def _eigh(a: Tensor, UPLO: str) -> tuple[Tensor, Tensor, list[Tensor]]:
    size, upper = dims.equal(*matrix_sizes(a)), UPLO.upper() == "U"
    source, method = adjoint(a) if upper else a, _method(a, "eigh", *["upper"] * upper)
    values = part(source, method, "real values", (size,), Field.REAL)
    vectors = part(source, method, "vectors", (size, size), a.field)
    return values, vectors, [_separation(values), *_pivots(vectors, end_row(size, upper))]


def _values(a: Tensor, values: Tensor, guards: list[Tensor]) -> Tensor:
    """They are defined everywhere, but are known to be smooth only where the vectors are."""
    return marked(values, len(a.shape) - 2, switching_at, *guards)


def _factors(a: Tensor, guards: list[Tensor], *parts: Tensor) -> tuple[Tensor, ...]:
    return tuple(marked(x, len(a.shape) - 2, defined_unless_zero, *guards) for x in parts)


def eigvalsh(a: Tensor, UPLO: str) -> Tensor:
    values, _, guards = _eigh(a, UPLO)
    return _values(a, values, guards)


def eigh(a: Tensor, UPLO: str) -> tuple[Tensor, ...]:
    values, vectors, guards = _eigh(a, UPLO)
    return _factors(a, guards, values, vectors)


def eig(a: Tensor) -> tuple[Tensor, ...]:
    size = dims.equal(*matrix_sizes(a))
    values = part(a, "eig complex", "values", (size,), Field.COMPLEX)
    vectors = part(a, "eig complex", "vectors", (size, size), Field.COMPLEX)
    guards = [_separation(values), determinant(vectors), *_pivots(vectors, real_entries(vectors))]
    return _factors(a, guards, values, vectors)


def _svd(a: Tensor, full_matrices: bool) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
    aspect, count = _aspect(a)
    method = _method(a, "svd", aspect)
    u, v = (
        part(a, method, name, (size, size if full_matrices else count), a.field)
        for name, size in zip(("left", "right"), a.shape[-2:], strict=True)
    )
    values = part(a, method, "singular values", (count,), Field.REAL)
    pivots = _pivots(u if aspect == "wide" else v, end_row(count, False))
    return u, values, adjoint(v), [_separation(values), values, *pivots]


def svdvals(x: Tensor) -> Tensor:
    _, values, _, guards = _svd(x, False)
    return _values(x, values, guards)


def svd(a: Tensor, full_matrices: bool) -> tuple[Tensor, ...]:
    u, values, vh, guards = _svd(a, full_matrices)
    return _factors(a, guards, u, values, vh)


def qr(a: Tensor, mode: str) -> tuple[Tensor, ...]:
    (aspect, count), (rows, columns) = _aspect(a), a.shape[-2:]
    method, width = _method(a, "qr", aspect), {"reduced": count, "complete": rows}[mode]
    q = part(a, method, "Q", (rows, width), a.field)
    r, square = (part(a, method, "R", x, a.field) for x in ((width, columns), (count, count)))
    return _factors(a, [determinant(triangle(square, 0, lower=False))], q, r)


def with_columns(m: Tensor, count: Any) -> Tensor:
    old, new = m.shape[-1], dims.as_dim(count)
    if len(m.shape) < 2:
        raise ValueError("a matrix is needed")
    if old == new:
        return m
    # Where no order is known, any fixed one serves: the selection is then just some matrix.
    cuts = str(old) < str(new) if is_longer(old, new) is None else is_longer(old, new)

    def selected(at: At, inner: At) -> Term:
        place = inner[0] + at[-1] if cuts else at[-1] + inner[0]
        return terms.entry(LEADING, place) * m.entry(at[:-1] + inner)

    def entry(at: At) -> Term:
        if is_longer(old, new):  # a factor's leading columns are that factor, at a shorter index
            probe = numbered(new.digits, Role.PATTERN)
            users = (x for x in terms.subterms(m.entry((*at[:-1], probe))) if {*probe} & {*x.at})
            if all(x.op == "factor" for x in users):
                return m.entry(at)
        return summed([old], at, lambda inner: selected(at, inner))

    return Tensor((*m.shape[:-1], new), m.field, entry)


def spare_columns(basis: Tensor, _cotangent: Any, count: Any) -> Tensor:
    shape = (*basis.shape[:-2], UNIT, basis.shape[-1])
    return Tensor(shape, basis.field, lambda at: terms.entry(SPARE.format(count), at[-1]))


def _distinct(x: Tensor, values: Tensor, axes: Any = (-2, -1)) -> Tensor:
    guard = expand_dims(_separation(values), axes)

    def entry(at: At) -> Term:
        return defined_unless_zero(guard.broadcast_entry(at), x.broadcast_entry(at))

    return Tensor(dims.broadcast(x.shape, guard.shape), x.field, entry)


def ties(values: Tensor) -> Tensor:
    identity = Tensor(values.shape[-1:] * 2, Field.BOOLEAN, lambda at: same_place(*at))
    return _distinct(identity, values)


def nan_at_ties(x: Tensor, values: Tensor) -> Tensor:
    return _distinct(x, values, -1)


def over_gaps(x: Tensor, values: Tensor, _free: Any) -> Tensor:
    gaps = elementwise("subtract", expand_dims(values, -2), expand_dims(values, -1))
    # Not `divide`: on the diagonal this is 0, and elsewhere it is defined if the values differ.
    inverses = mapped(lambda gap: term("power", gap, data=-ONE.data), gaps.field, gaps)
    return _distinct(elementwise("multiply", x, inverses), values)
