"""Jacobians and Hessians, dense and sparse, against differences of the function itself."""

import inspect
import pickle
import runpy

import numpy as np
import pytest
import scipy.sparse
from click.testing import CliRunner
from compiled_checks import assert_passes_ruff
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from trees import flat, slope

import vjpgen
from vjpgen.cli.main import main
from vjpgen.support import colouring

T = np.linspace(0.1, 2, 12)
BAND = scipy.sparse.diags_array([1.0, -2.0, 3.0], offsets=[-1, 0, 2], shape=(12, 12)).tocsr()


def point(size=12):
    return np.random.default_rng(size).uniform(0.4, 1.6, size)


def differences(function, x, *rest):
    return np.array([slope(lambda y: function(y, *rest), x, unit) for unit in np.eye(len(x))]).T


def peaks(p):
    bumps = p[:4] * np.exp(-(((T[:, None] - p[4:8]) / p[8:]) ** 2))
    return np.sum(bumps, axis=1) + np.where(T > 1, p[0] * T, p[1]) + bumps @ p[:4] - p[2] * p[3]


def stepping(x):
    state, seen = np.zeros(3), []
    for i in range(len(x) - 1):
        if x[i] > 1:
            state[i % 3] += x[i] * x[i + 1]
        else:
            state = state * np.sin(x[i])
        seen.append(state.sum())
    return np.concatenate([np.array(seen), state])


def moved(x):
    grid = x.reshape(3, 4)
    picked = np.zeros(5)
    np.add.at(picked, [0, 2, 2, 4], x[[1, 1, 5, 7]] ** 2)
    parts = grid.T[..., ::2], np.roll(grid, 1, axis=-1), np.diagonal(grid), np.tile(x[:2], 2)
    return np.concatenate([*[np.ravel(part) for part in parts], picked, np.pad(x[:2], 1)])


def products(x):
    A, B = x[:6].reshape(2, 3), x[6:].reshape(3, 2)
    solved = np.linalg.solve(A @ B + 5 * np.eye(2), A)
    parts = solved, np.einsum("ij,ji->i", A, B), np.cross(A, B.T), BAND @ x**2, x @ BAND
    return np.concatenate([np.ravel(part) for part in parts])


def along(x):
    smooth = np.convolve(x**2, np.array([1.0, 2.0, 3.0]), "same")
    return np.concatenate([np.diff(x, 2), np.cumsum(x), smooth, np.polyval(x[:3], T)])


def one_by_one(x):
    """Steps that take one direction at a time."""
    values = np.linalg.eigvalsh(np.outer(x[:3], x[:3]) + np.diag(x[3:6]))
    return np.concatenate([values, np.sort(x), np.cumprod(x), np.abs(np.fft.rfft(x))])


FUNCTIONS = [peaks, stepping, moved, products, along, one_by_one]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_jacobian_is_the_same_in_both_modes_and_sparse(function):
    def few(x):
        return function(x)[::5][:7]

    model, x = vjpgen.compile(function), point()
    expected = differences(function, x)
    assert_allclose(model.jacobian(x), expected, atol=1e-8)
    assert_allclose(vjpgen.compile(few).jacobian(x), expected[::5][:7], atol=1e-8)
    found = model.sparse_jacobian(x)
    assert type(found) is scipy.sparse.csr_array
    assert_allclose(found.toarray(), expected, atol=1e-8)
    if function in (moved, along):  # which have no zeros by chance, and no dense steps
        assert found.nnz == np.count_nonzero(np.abs(expected) > 1e-8)


@pytest.mark.parametrize("function", [peaks, stepping, products])
def test_a_hessian_is_the_jacobian_of_the_gradient(function):
    model, x = vjpgen.compile(lambda x: np.sum(np.sin(function(x)))), point()
    expected = differences(model.grad, x)
    assert_allclose(model.hessian(x), expected, atol=1e-6)
    assert_allclose(model.sparse_hessian(x).toarray(), expected, atol=1e-6)


def logistic(w, b, X, y):
    p = expit(X @ w + b)
    return -np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))


def test_several_slots_give_blocks():
    X, w, y = point().reshape(4, 3), np.array([0.3, -0.2, 0.1]), np.array([0, 1, 1, 0])
    p = expit(X @ w + 0.5)
    weights, model = p * (1 - p), vjpgen.compile(logistic, ("w", "b"))
    expected = (X.T @ (weights[:, None] * X), weights @ X), (weights @ X, weights.sum())
    dense, sparse = model.hessian(w, 0.5, X, y), model.sparse_hessian(w, 0.5, X, y)
    assert [[x.shape for x in row] for row in dense] == [[(3, 3), (3,)], [(3,), ()]]
    assert [[x.shape for x in row] for row in sparse] == [[(3, 3), (3, 1)], [(1, 3), (1, 1)]]
    assert_allclose(flat(dense), flat(expected))
    assert_allclose(flat([x.toarray() for row in sparse for x in row]), flat(expected))
    assert_allclose(flat(model.jacobian(w, 0.5, X, y)), [*((p - y) @ X), np.sum(p - y)])


def test_shapes_are_the_outputs_and_then_the_inputs():
    def f(params, c):
        return {"product": params["A"] @ params["v"], "fixed": c * 2.0}

    A, v = point(6).reshape(2, 3), point(3)
    model = vjpgen.compile(f, allow_unused=True)
    found = model.jacobian({"A": A, "v": v}, np.ones(4))
    assert_allclose(found["product"]["A"], np.einsum("ij,k->ijk", np.eye(2), v))
    assert_allclose(found["product"]["v"], A)
    assert_array_equal(found["fixed"]["A"], np.zeros((4, 2, 3)))
    assert model.sparse_jacobian({"A": A, "v": v}, np.ones(4)).shape == (6, 9)


def test_a_list_of_numbers_is_a_vector():
    def f(p):
        a, b = p
        return [a * b, a + b, 1.0]

    found = vjpgen.compile(f).jacobian([2.0, 3.0])
    assert_array_equal(found, [[3, 2], [1, 1], [0, 0]], strict=False)
    assert found.shape == (3, 2)


def test_dtypes_empty_inputs_and_memory_of_its_own():
    model, X = vjpgen.compile(lambda w, X: X @ w), point().reshape(4, 3)
    found = model.jacobian(np.ones(3), X)
    assert_array_equal(found, X)
    assert found.flags.writeable and not np.shares_memory(found, X)
    for method in (model.jacobian, model.sparse_jacobian):
        assert method(np.ones(3, np.float32), X).dtype == np.float32
        assert method(np.ones(0), X[:, :0]).shape == (4, 0)
        assert method(np.ones(3), X[:0]).shape == (0, 3)
        with pytest.raises(TypeError, match="real inputs"):
            method(np.ones(3, complex), X)
    narrow = T.astype(np.float32)
    assert_allclose(
        vjpgen.compile(lambda a, t: a * t * t).jacobian(1.0, narrow),
        narrow.astype(float) ** 2,
        1e-14,
    )
    waves = vjpgen.compile(lambda x: np.exp(1j * x)[:2]).jacobian(T)
    assert_allclose(waves, np.diag(1j * np.exp(1j * T))[:2])


def test_what_is_discarded_or_stands_still_adds_nothing():
    x = np.array([0.0, 4.0, -1.0])
    with np.errstate(all="ignore"):
        steep = vjpgen.compile(lambda x: np.log(x[:2])).jacobian(x)
        model = vjpgen.compile(lambda x: np.where(x > 0, np.sqrt(x) * x[1], 0))
        found, sparse = model.jacobian(x), model.sparse_jacobian(x)
        curved = vjpgen.compile(lambda x: np.sum(np.where(x > 0, np.log(x), 0))).hessian(x)
    assert_array_equal(steep, [[np.inf, 0, 0], [0, 0.25, 0]])
    assert_array_equal(found, np.diag([0, 3, 0]))
    assert_array_equal(sparse.toarray(), found)
    assert_array_equal(curved, np.diag([0, -1 / 16, 0]))


@pytest.fixture
def patterns(monkeypatch):
    """Each plan that is made."""
    made, planned = [], colouring._planned
    monkeypatch.setattr(colouring, "_planned", lambda *x: made.append(planned(*x)) or made[-1])
    return made


def test_a_pattern_is_kept_until_sizes_branches_or_indices_change(patterns):
    def f(x, index, weights):
        picked = weights * x[index] ** 2
        return picked + x[0] if x[1] < 0 else picked

    model, index, x = vjpgen.compile(f), np.array([4, 2, 3]), point(6)
    at_zeros = model.sparse_jacobian(np.zeros(6), index, np.zeros(3))
    assert (at_zeros.nnz, at_zeros.count_nonzero()) == (3, 0)
    at_zeros.eliminate_zeros()

    def patterns_after(x):
        found = model.sparse_jacobian(x, index, T[:3])
        assert_allclose(found.toarray(), differences(f, x, index, T[:3]), atol=1e-9)
        return len(patterns)

    assert [patterns_after(x), patterns_after(2 * x), patterns_after(-x)] == [1, 1, 2]
    index[0] = 5
    assert [patterns_after(x), patterns_after(point(7)), patterns_after(x)] == [3, 4, 4]


def test_a_band_with_a_full_row_and_column_takes_few_directions(patterns):
    def f(x):
        return np.append(x[2:] - x[1:-1] * x[:-2] + x[0] ** 2, np.sum(x**3))

    x, v = point(20_000), point(20_001)[1:]
    found = vjpgen.compile(f).sparse_jacobian(x)
    assert_allclose(found @ v, slope(f, x, v), rtol=1e-6, atol=1e-8)
    model = vjpgen.compile(lambda x: np.sum(f(x)[:-1] ** 2))
    assert_allclose(model.sparse_hessian(x) @ v, model.hvp(v, x), atol=1e-9)
    assert all(sum(x.count for x in plan.columns + plan.rows) <= 8 for plan in patterns)


def test_random_numbers_are_drawn_once():
    def noisy(x, rng):
        return x * rng.standard_normal(len(x))

    model = vjpgen.compile(noisy)
    for method in (model.jacobian, lambda *args: model.sparse_jacobian(*args).toarray()):
        rng, twin = np.random.default_rng(0), np.random.default_rng(0)
        assert_allclose(method(T, rng), np.diag(twin.standard_normal(12)))
        assert rng.random() == twin.random()
    with pytest.raises(vjpgen.CompileError, match="random draw decides"):
        vjpgen.compile(lambda x, rng: x[rng.permutation(len(x))]).sparse_jacobian(T, rng)


def test_opaque_code_has_a_jacobian_by_rows():
    cube = vjpgen.opaque(lambda x: x**3)
    cube.backward(lambda g, out, x: 3 * g * x**2)
    model, x = vjpgen.compile(lambda x: np.append(cube(x[:2]), x[2:])), point(4)
    assert_allclose(model.jacobian(x), np.diag([*(3 * x[:2] ** 2), 1, 1]))
    assert_allclose(model.sparse_jacobian(x).toarray(), model.jacobian(x))


def test_aux_signatures_and_pickles():
    def f(x, power=3):
        return np.sum(x**power), "note"

    model = pickle.loads(pickle.dumps(vjpgen.compile(f, has_aux=True)))
    assert (
        inspect.signature(model.jacobian)
        == inspect.signature(model.hessian)
        == inspect.signature(f)
    )
    for name in ("jacobian", "hessian", "sparse_jacobian", "sparse_hessian"):
        found, aux = getattr(model, name)(T)
        expected = np.diag(6 * T) if "hessian" in name else 3 * T**2
        assert_allclose(np.squeeze(found.toarray() if "sparse" in name else found), expected)
        assert aux == "note"


SOURCE = """
import numpy as np

def energy(x, A):
    return np.sum(np.exp(A @ x)) + np.sum(np.diff(x) ** 4)
"""


@pytest.mark.parametrize("shapes", [[], ["--shape", "x=n", "--shape", "A=m n"]])
def test_a_written_file_has_them_all(tmp_path, shapes):
    (tmp_path / "model.py").write_text(SOURCE)
    names, written = "jacobian,hessian,sparse_jacobian,sparse_hessian,hessp", tmp_path / "out.py"
    command = ["compile", f"{tmp_path}/model.py:energy", "-o", str(written), "--only", names]
    assert CliRunner().invoke(main, command + shapes, catch_exceptions=False).exit_code == 0
    assert "vjpgen" not in written.read_text().split('"""', 2)[2]
    assert_passes_ruff(written.read_text())
    energy, file = runpy.run_path(tmp_path / "model.py")["energy"], runpy.run_path(written)
    x, A = point(), 0.2 * point(24).reshape(2, 12)
    gradient, hessian = differences(energy, x, A), differences(file["jacobian"], x, A)
    assert_allclose(file["jacobian"](x, A), gradient[0], rtol=1e-7)
    assert_allclose(file["sparse_jacobian"](x, A).toarray(), gradient, rtol=1e-7)
    assert_allclose(file["hessian"](x, A), hessian, rtol=1e-7)
    assert_allclose(file["sparse_hessian"](x, A).toarray(), hessian, rtol=1e-7)
    assert_allclose(file["hessp"](x, T, A), hessian @ T, rtol=1e-7)


def test_many_colours_are_taken_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("vjpgen.support.colouring._MOST_ENTRIES", 1)
    weights, x = np.arange(1.0, 21), np.linspace(1, 2, 60)
    model = vjpgen.compile(lambda x: np.append(np.convolve(x**2, weights), x @ x))
    expected = np.vstack(
        [np.transpose([np.convolve(row, weights) for row in np.diag(2 * x)]), 2 * x]
    )
    np.testing.assert_allclose(model.sparse_jacobian(x).toarray(), expected)
