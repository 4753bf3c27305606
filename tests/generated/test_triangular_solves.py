"""Every flag, layout and kind of batch, against SciPy's solver on the dense matrix."""

import itertools
import tracemalloc
from functools import partial

import differences
import numpy as np
import pytest
import scipy.linalg
from differences import draw

from tools.calls.statements import dense
from vjpgen.generated import solve_banded_triangular, solve_triangular

FLAGS = [
    {"trans": trans, "lower": lower, "unit_diagonal": unit}
    for trans, lower, unit in itertools.product(["N", "T", "C", 0, 1, 2], *[(False, True)] * 2)
]
# The batch of the matrix, and the shape of b. Forty small matrices are solved all at once.
SYSTEMS = [
    ((), (4,)),
    ((), (4, 1)),
    ((), (4, 3)),
    ((), (2, 4, 3)),
    ((1,), (4, 3)),
    ((2,), (4,)),
    ((2,), (4, 4)),
    ((2,), (2, 4, 3)),
    ((2, 1), (3, 4, 2)),
    ((40,), (40, 4, 2)),
    ((40, 1), (2, 4, 1)),
    ((0,), (4, 2)),
    ((), (4, 0)),
]


def scipys_solve(a, b, **flags):
    """SciPy's solver for each matrix of the batch."""
    if b.ndim == 1:
        return scipys_solve(a, b[:, None], **flags)[..., 0]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])
    x = np.zeros(b.shape, np.result_type(a, b, 1.0))
    for index in np.ndindex(batch) if b.size else ():
        x[index] = scipy.linalg.solve_triangular(a[index], b[index], **flags)
    return x


def scipys_banded_solve(ab, b, layout="lapack", lower=False, **flags):
    return scipys_solve(dense(ab, lower, layout), b, lower=lower, **flags)


def check(module, reference, a, b, flags, rng):
    reference = partial(reference, **flags)
    x, pullback = module.vjp(a, b, **flags)
    np.testing.assert_allclose(x, reference(a, b), rtol=1e-10, atol=1e-10, strict=True)
    g = draw(rng, x.shape, x.dtype)
    stateless = module.backward(g, a, b, **flags)
    for index, gradient in enumerate(pullback(g)):
        direction = draw(rng, (a, b)[index].shape, x.dtype)
        assert gradient.shape == direction.shape
        expected = differences.slope(reference, [a, b], index, g, direction)
        assert np.vdot(gradient, direction).real == pytest.approx(expected, rel=1e-7, abs=1e-7)
        np.testing.assert_allclose(stateless[index], gradient, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("flags", FLAGS, ids=str)
def test_dense_solves(flags, dtype):
    rng = np.random.default_rng(0)
    systems = SYSTEMS if isinstance(flags["trans"], str) else SYSTEMS[::3]
    for (batch, right), order in itertools.product(systems, "CF"):
        a, b = (np.array(draw(rng, x, dtype), order=order) for x in [(*batch, 4, 4), right])
        check(solve_triangular, scipys_solve, a, b, flags, rng)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("layout", ["lapack", "tensorflow"])
@pytest.mark.parametrize("flags", FLAGS[:12], ids=str)
def test_banded_solves(flags, layout, dtype):
    rng, flags = np.random.default_rng(0), {**flags, "layout": layout}
    for (batch, right), bands in itertools.product(SYSTEMS, [1, 2, 6]):
        ab, b = draw(rng, (*batch, bands, 4), dtype), draw(rng, right, dtype)
        check(solve_banded_triangular, scipys_banded_solve, ab, b, flags, rng)


@pytest.mark.parametrize("flags", FLAGS[:12], ids=str)
def test_a_large_matrix_is_read_and_differentiated_in_one_triangle_only(flags):
    rng, size = np.random.default_rng(0), 300
    a, b = draw(rng, (size, size)) / size + np.eye(size), draw(rng, (size, 3))
    check(solve_triangular, scipys_solve, a, b, flags, rng)
    read = np.tri(size, k=-flags["unit_diagonal"], dtype=bool)
    read = read if flags["lower"] else read.T
    da, db = solve_triangular.backward(b, np.where(read, a, np.nan), b, **flags)
    np.testing.assert_array_equal(da != 0, read)
    assert np.isfinite(da).all() and np.isfinite(db).all()


@pytest.mark.parametrize(
    ("layout", "lower", "ab"),
    [
        ("lapack", True, [[2, 3, 4], [5, 6, np.nan]]),
        ("lapack", False, [[np.nan, 5, 6], [2, 3, 4]]),
        ("tensorflow", True, [[2, 3, 4], [np.nan, 5, 6]]),
        ("tensorflow", False, [[5, 6, np.nan], [2, 3, 4]]),
    ],
)
def test_the_documented_layouts_never_read_their_padding(layout, lower, ab):
    matrix, b = np.array([[2, 0, 0], [5, 3, 0], [0, 6, 4]]), np.array([1.0, 2.0, 4.0])
    x, pullback = solve_banded_triangular.vjp(ab, b, lower=lower, layout=layout)
    np.testing.assert_allclose((matrix if lower else matrix.T) @ x, b)
    dab, _ = pullback(b)
    assert np.isfinite(dab).all()
    np.testing.assert_array_equal(dab == 0, np.isnan(ab))


@pytest.mark.parametrize("layout", ["lapack", "tensorflow"])
@pytest.mark.parametrize("lower", [False, True])
def test_one_band_with_a_batch(layout, lower):
    # sum(x) = 1/s + 1/(2s)
    ab, b = np.array([[[1.0]], [[2.0]]]), np.ones((2, 1, 1))
    dab = solve_banded_triangular.backward(b, ab, b, lower=lower, layout=layout, wrt="ab")
    assert np.sum(dab * ab) == -1.5


@pytest.mark.parametrize("batch", [(), (2,), (40,)])
@pytest.mark.parametrize("module", [solve_triangular, solve_banded_triangular])
def test_a_singular_matrix_raises_unless_its_diagonal_is_unread(module, batch):
    a, b = np.ones((*batch, 3, 3)), np.ones((*batch, 3, 1))
    a.reshape(-1)[-1] = 0
    for function in (module.forward, module.vjp, partial(module.backward, b, wrt="b")):
        with pytest.raises(np.linalg.LinAlgError, match="diagonal entry 2"):
            function(a, b)
    assert np.isfinite(module.forward(a, b, unit_diagonal=True)).all()


@pytest.mark.parametrize("module", [solve_triangular, solve_banded_triangular])
@pytest.mark.parametrize(
    ("a", "b", "flags"),
    [
        ((3, 3), (4,), {}),
        ((3, 3), (4, 3), {}),
        ((3,), (3,), {}),
        ((3, 3), (), {}),
        ((2, 3, 3), (3, 3, 1), {}),
        ((3, 3), (3,), {"trans": "H"}),
    ],
)
def test_arguments_that_do_not_fit_are_refused(module, a, b, flags):
    with pytest.raises(ValueError):
        module.vjp(np.ones(a), np.ones(b), **flags)


def test_systems_of_size_zero():
    for module, a in [(solve_triangular, (0, 0)), (solve_banded_triangular, (2, 0))]:
        x, pullback = module.vjp(np.ones(a), np.ones((0, 2)))
        assert [array.shape for array in (x, *pullback(x))] == [(0, 2), a, (0, 2)]


@pytest.mark.parametrize("layout", ["lapack", "tensorflow"])
def test_banded_memory_is_proportional_to_the_bands(layout):
    ab, b = np.full((3, 20_000), 0.25), np.ones((20_000, 2))
    ab[0] = 2
    tracemalloc.start()
    try:
        solve_banded_triangular.vjp(ab, b, lower=True, layout=layout)[1](b)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * (ab.nbytes + b.nbytes)
