"""Library functions that compile through other rules, each against differences of itself."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.spatial.distance
import scipy.stats
from compiled_checks import body, check
from programs import load

import vjpgen
from tools.calls.everyday import listed_calls
from vjpgen.frontend import rewrites

A = np.array([[2.5, 0.2, -0.4], [0.3, 2.0, 0.6], [-0.1, 0.5, 1.2]])

CALLS = """
np.array(a), np.array([a[0], [1, a[1, 1], 2]], dtype=float), np.copy(a), np.float64(a[0, 0])
np.asarray(a), np.asanyarray(a), np.ascontiguousarray(a.T), np.asarray_chkfinite(a)
np.astype(a, float), a.astype(np.float64), a.flatten(), a[0, 0].item(), float(a[1, 1]), +a
np.stack([a, 2 * a], -1), np.concatenate((a, a[:1]), axis=0), np.concat([a, a], axis=None)
np.append(a, a[0]), np.hstack([a[0], a[1, 1]]), np.hstack([a, a]), np.vstack([a, a[0]])
np.column_stack([a, a[0]]), np.r_[a[0], 1.0, a[1, 1]], np.c_[a[0], a[1]], a[np.s_[1:]]
np.atleast_1d(a[0, 0]), np.atleast_2d(a[0]), np.ravel(a), np.squeeze(a[:1]), a[:, :1].squeeze(1)
np.split(a, 3, axis=1)[1], np.array_split(a, 2)[0], np.moveaxis(a, 0, 1), np.swapaxes(a, 0, -1)
np.flipud(a), np.fliplr(a), np.flip(a, 1), np.rot90(a), np.roll(a, 1), np.rollaxis(a, 1)
np.diag(a), np.diag(a, -1), np.diag(a[0], 1), np.diagonal(a, 1), a.diagonal(), np.delete(a, 1, 0)
np.repeat(a, [1, 0, 2], 0), np.tile(a, 2), np.resize(a, 4), np.take(a, [0, 0, 5]), np.sort(a, 0)
np.take_along_axis(a, np.argsort(a), 1), np.lib.stride_tricks.sliding_window_view(a[0], 2)
np.pad(a, 1), np.pad(a, (0, 2), "reflect"), np.pad(a, 1, constant_values=a[0, 0])
np.full((2, 2), a[0, 0]), np.full_like(a, a[0, 1]) * np.full_like(a, 2), a % 0.7, a.clip(min=0)
abs(a), pow(a, 2), np.float_power(a[0, 0], a), max(a[0, 0], a[1, 1]), min(a[0])
a - np.floor(a * 1.01), np.linspace(a[0], a[1], 3), np.linalg.slogdet(a).logabsdet, np.cumsum(a)
np.add.reduce(a), np.add.outer(a[0], a), np.subtract.outer(a[0], a[1]), np.multiply.outer(a, a[0])
np.diff(a, 2), np.average(a, 0, weights=a[1]), np.average(a, weights=a**2)
scipy.special.log1p(a), scipy.special.expm1(a), np.linalg.slogdet(a)[1], np.linalg.qr(a).R
scipy.linalg.cho_solve(scipy.linalg.cho_factor(a, lower=True, check_finite=False), a[0])
scipy.linalg.solve(a, a[0] ** 2), scipy.linalg.solve(a @ a.T, a[1], assume_a="pos")
scipy.linalg.inv(a), scipy.linalg.det(a), scipy.linalg.norm(a), scipy.linalg.cholesky(a)
squareform(pdist(a)), squareform(pdist(a, "sqeuclidean"))[0]
scipy.stats.norm.logpdf(a, a[0], 2), scipy.stats.norm.pdf(1, a, a[0, 0]), scipy.stats.norm.cdf(a)
scipy.special.softplus(a), np.nansum(a, 0), np.logaddexp.reduce(a), np.diag([a[0, 0], 1.0])
scipy.special.kl_div(a * a, a[0, 0]), scipy.special.exp2(a), math.lgamma(a[0, 0])
scipy.special.i0(a), scipy.special.cbrt(a)
math.prod(a), math.log(a[0, 0], a[1, 1]), divmod(a, 0.7)[1], np.divmod(a, 0.7)[1], sorted(a[0])[1]
np.linalg.cholesky(a), np.einsum("ij,kj", a, a, optimize=True)
scipy.linalg.solve_triangular(a, a[2], lower=True), np.sum(a, 0, None, None, True)
""".strip().splitlines()

MODULE = """
import math
import numpy as np
import scipy.linalg
import scipy.special
import scipy.stats
from scipy.spatial.distance import pdist, squareform

def function(a):
    parts = {},
    return sum(np.sum(np.sin(part + k)) for k, part in enumerate(parts))
"""


@pytest.mark.parametrize("calls", CALLS)
def test_a_call_has_the_derivatives_of_its_function(calls, tmp_path):
    check(load(MODULE.format(calls), tmp_path).function, A)


def test_every_rewrite_is_tried():
    tried = " ".join([*CALLS, *listed_calls()]).replace("np.", "numpy.") + " float32"
    names = {name.removeprefix("scipy.spatial.distance.") for name in rewrites.BY_NAME}
    names = {name.removeprefix("scipy.") for name in names}
    assert {x for x in names | rewrites.MOVING if f"{x}(" not in tried} == {"numpy.float32"}
    rounded = vjpgen.compile(lambda x: np.float32(x) * 3)
    assert rounded.forward(0.1) == np.float32(0.1) * 3
    assert rounded.grad(0.1) == 3


def test_any_function_may_work_on_what_needs_no_gradient():
    def loss(w, data):
        weights = np.median(np.abs(data), axis=0) * scipy.stats.norm.cdf(np.percentile(data, 30))
        return np.sum(weights * w[np.argsort(w)] ** 2) + np.searchsorted(np.sort(w), 0.25)

    assert "np.median(" in body(check(loss, A[0], A))


class NeverDense(scipy.sparse.csr_array):
    def toarray(self, *args, **keywords):
        raise AssertionError("made dense")

    todense = __array__ = toarray


@pytest.mark.parametrize("kind", [NeverDense, scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_a_constant_may_be_sparse(kind):
    def embed(E, rows):
        one_by_one = sum(np.sum(np.sin(rows[[t]] @ E)) for t in range(rows.shape[0]))
        others = np.sum(np.cos(rows.dot(E[:, 0]))) + np.sum((E.T @ rows.T) ** 2)
        return np.sum(np.tanh(rows @ E)) + one_by_one + others

    dense = np.eye(3)[[2, 0, 2, 1]]
    model = check(embed, A, kind(dense))
    np.testing.assert_allclose(model.grad(A, kind(dense)), model.grad(A, dense))
    assert "scipy" not in model.source


def test_a_sparse_matrix_too_large_to_be_dense_may_be_looped_over_or_captured():
    count = 10**6
    rows = scipy.sparse.csr_array((np.ones(3), ([0, 1, 2], [5, 5, 7])), shape=(count, count))
    expected = np.zeros((count, 1))
    expected[[5, 7]] = [[2], [1]]
    for function, args in [
        (lambda E, rows: np.sum(rows @ E), [rows]),
        (lambda E, rows: sum(np.sum(row @ E) for row in rows), [rows[:3]]),
        (lambda E: np.sum(rows @ E), []),
    ]:
        np.testing.assert_array_equal(vjpgen.compile(function).grad(expected, *args), expected)


def test_an_item_of_a_written_tuple_keeps_its_gradient_in_a_loop():
    def squares(a):
        total = 0.0
        for i in range(2):
            total += np.asarray((a, 0))[i] ** 2
        return total

    assert vjpgen.compile(squares).grad(1.5) == 3
