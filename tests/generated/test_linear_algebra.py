"""What the linear algebra does at singular matrices, equal points and the ends of the range."""

import tracemalloc

import differences
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from differences import draw
from rendering import module_of

import vjpgen
from tools.calls.statements import dense
from vjpgen.generated import cdist, cholesky, clip, det, norm, std, trace, var
from vjpgen.support.products import dot


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dtype", [float, complex])
def test_det_has_its_gradient_in_a_batch_of_every_rank(dtype, rng):
    a = draw(rng, (4, 3, 3), dtype)
    a[1, 2] = a[1, 0]
    a[2, :, 1] = 0
    a[3, 1:] = 0
    g = draw(rng, (4,), dtype)
    expected = differences.gradient(np.linalg.det, [a], 0, g)
    np.testing.assert_allclose(det.backward(g, a), expected, atol=1e-9)


def test_det_keeps_cofactors_when_it_underflows_and_spreads_nan_no_further():
    a = np.stack([1e-120 * np.eye(3), np.full((3, 3), np.nan)])
    tiny, undefined = det.backward([1.0, 1.0], a)
    np.testing.assert_allclose(tiny, 1e-240 * np.eye(3))
    assert np.isnan(undefined).all()


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle_of_its_input_and_of_the_cotangent(upper, rng):
    a, g = draw(rng, (3, 3)) + 8 * np.eye(3), draw(rng, (3, 3))
    unread = np.tri(3, k=-1, dtype=bool) if upper else ~np.tri(3, dtype=bool)
    found = cholesky.backward(np.where(unread, np.nan, g), np.where(unread, np.nan, a), upper=upper)
    np.testing.assert_array_equal(found, cholesky.backward(g, a, upper=upper))
    assert not found[unread].any()


@pytest.mark.parametrize(
    ("shape", "order", "axis"),
    [
        ((2, 2), 3, None),
        ((2, 2), 0, (0, 1)),
        ((2,), "fro", None),
        ((2,), "nuc", 0),
        ((2, 2, 2), 2, None),
    ],
)
def test_norm_refuses_the_orders_that_numpy_refuses(shape, order, axis):
    with pytest.raises(ValueError, match=r"ord.*'fro'"):
        norm.forward(np.ones(shape), order, axis)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_norm_survives_squares_that_leave_the_range(scale):
    x = np.array([[3.0 * scale, -4.0 * scale], [0.0, 0.0], [5.0, 12.0]])
    out, pullback = norm.vjp(x, axis=1)
    np.testing.assert_allclose(out, [5 * scale, 0, 13])
    np.testing.assert_allclose(pullback(np.ones(3)), [[0.6, -0.8], [0, 0], [5 / 13, 12 / 13]])


@pytest.mark.parametrize("module", [var, std])
def test_a_constant_array_has_no_gradient_although_its_mean_rounds(module):
    a = np.full(3, 0.1)
    assert a.mean() != 0.1
    assert not module.backward(1.0, a).any()


@pytest.mark.parametrize(("module", "reference"), [(var, np.var), (std, np.std), (trace, np.trace)])
def test_dtype_sets_the_precision(module, reference, rng):
    a = draw(rng, (3, 3), "float32")
    out, pullback = module.vjp(a, dtype=float)
    assert out.dtype == float
    np.testing.assert_allclose(out, reference(a, dtype=float), rtol=1e-14)
    assert pullback(1.0).dtype == "float32"


def test_cdist_ignores_equal_points_and_a_distant_origin(rng):
    x = np.round(draw(rng, (4, 2)) * 64) / 64
    g, apart = draw(rng, (4, 4)), ~np.eye(4, dtype=bool)

    def off_the_diagonal(first, second):
        return np.linalg.norm(first[:, None] - second, axis=-1) * apart

    for index, found in enumerate(cdist.backward(g, x + 2.0**40, x + 2.0**40)):
        expected = differences.gradient(off_the_diagonal, [x, x], index, g)
        np.testing.assert_allclose(found, expected, rtol=1e-8)


def test_cdist_makes_no_array_of_all_the_differences(rng):
    x, g = draw(rng, (200, 100)), np.ones((200, 200))
    tracemalloc.start()
    cdist.backward(g, x, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * g.nbytes


def test_cdist_refuses_other_metrics():
    with pytest.raises(ValueError, match="metric must be one of"):
        cdist.forward([[1.0]], [[2.0]], "cosine")


def test_a_diagonal_is_a_whole_number():
    with pytest.raises(TypeError):
        trace.backward(1.0, np.ones((2, 2)), 0.5)


def test_clip_splits_a_tie_with_a_bound():
    gradients = clip.backward(np.ones(4), [0.0, 1.0, 2.0, 5.0], [0, 0, 0, 5], [2, 2, 2, 5])
    np.testing.assert_array_equal(gradients, [[0.5, 1, 0.5, 0], [0.5, 0, 0, 0], [0, 0, 0.5, 1]])


def test_dot_takes_a_sparse_matrix_or_a_number(rng):
    a, b = draw(rng, (2, 3)), draw(rng, (3,))
    np.testing.assert_allclose(dot(scipy.sparse.csr_array(a), b), a @ b)
    np.testing.assert_allclose(dot(np.float64(2), b), 2 * b)


def cho_solve(lower):
    return lambda c, b: scipy.linalg.cho_solve((c, lower), b)


def bands_of_product(u, v):
    """In LAPACK's storage of two lower bands."""
    full = u @ v.T
    return np.stack([np.diagonal(full), np.append(np.diagonal(full, -1), 0)])


# Rules with no module of their own, each through a rule that only calls it.
INTERNAL = {
    "log_abs_det(a) * b": ([(2, 3, 3), (2,)], lambda a, b: np.linalg.slogdet(a)[1] * b),
    "cofactors(a) * b": ([(3, 3), ()], lambda a, b: np.linalg.det(a) * np.linalg.inv(a).T * b),
    "cholesky_solve(a, b, True)": ([(3, 3), (3,)], cho_solve(True)),
    "cholesky_solve(a, b, False)": ([(3, 3), (3, 2)], cho_solve(False)),
    "triangular_solve(a, b, 2, True, False)": (
        [(3, 3), (3, 2)],
        lambda a, b: scipy.linalg.solve_triangular(a, b, 2, True),
    ),
    "banded_solve(a, b, 1, True, False, 'lapack')": (
        [(2, 4), (4, 2)],
        lambda a, b: np.linalg.solve(dense(a, True, "lapack").T, b),
    ),
    "band_matrix(a, False, 'tensorflow') * b": (
        [(2, 4), ()],
        lambda a, b: dense(a, False, "tensorflow") * b,
    ),
    "band_product(a, b, 2, True, 'lapack', False)": ([(4, 2), (4, 2)], bands_of_product),
    "banded_matmul(a, b, True, False, 'lapack', False)": (
        [(2, 4), (4, 2)],
        lambda a, b: dense(a, False, "lapack").T @ b,
    ),
}


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("formula", INTERNAL)
def test_an_internal_rule(formula, dtype, rng):
    module = module_of(f'op: {{inputs: [a, b], complex: true, definition: "{formula}"}}')
    shapes, reference = INTERNAL[formula]
    arrays = [draw(rng, shape, dtype) for shape in shapes]
    out, pullback = module.vjp(*arrays)
    np.testing.assert_allclose(out, reference(*arrays))
    g = draw(rng, out.shape, dtype)
    for index, found in enumerate(pullback(g)):
        expected = differences.gradient(reference, arrays, index, g)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8)


def second_slopes_of_det(a, along):
    """The determinant is linear in each row, so this sum of determinants is exact."""
    found = np.zeros_like(a)
    for row, column, other in np.ndindex(*a.shape[-2:], a.shape[-1]):
        changed = a.copy()
        changed[..., other, :], changed[..., row, :] = (
            along[..., other, :],
            np.eye(a.shape[-1])[column],
        )
        found[..., row, column] += np.linalg.det(changed) * (row != other)
    return found.conj()


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_det_has_its_second_derivative_at_every_rank(size, dtype, rng):
    model = vjpgen.compile(lambda a: np.sum(np.real(np.linalg.det(a))))
    u, _, vh = np.linalg.svd(draw(rng, (size, size), dtype))
    ends = [(1, 1, 1), (1, 1, 1e-13), (1, 1, 0), (1, 1e-9, 1e-9), (1, 0, 0), (0, 0, 0)]
    values = [np.array((3, 2, *end))[-size:] for end in ends]
    a = np.stack([*((u * x) @ vh for x in values), *map(np.diag, values)])
    along = draw(rng, a.shape, dtype)
    np.testing.assert_allclose(model.hvp(along, a), second_slopes_of_det(a, along), atol=1e-12)
