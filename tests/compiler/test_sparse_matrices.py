"""Sparse matrices with gradients, against differences of SciPy's own results."""

import re
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from commands import python
from commands import vjpgen as command
from compiled_checks import assert_passes_ruff
from programs import load
from scipy.sparse.linalg import spsolve
from trees import slope

import vjpgen

HEAD = """
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import *
ROWS, COLS = np.array([0, 0, 1, 1, 2, 3, 3, 3]), np.array([0, 2, 1, 1, 2, 3, 0, 3])
L = sp.diags_array([-1.0, 4.0, -2.0], offsets=[-1, 0, 1], shape=(4, 4)).tocsr()
OLD, BASIS, LU = sp.csc_matrix(L), [L, L.T, L @ L], splu(L.tocsc())
B, FREE = np.array([1.0, -2.0, 0.5, 3.0]), np.array([0, 2, 3])
def entries(p): return np.concatenate([p, p * p]) + (ROWS == COLS)
def array(p): return sp.coo_array((entries(p), (ROWS, COLS)), shape=(4, 4)).tocsr()
def matrix(p): return sp.csc_matrix((entries(p), (ROWS, COLS)))
"""
P = np.array([0.7, 0.0, 0.9, 1.4])  # SciPy drops the zero, which has a gradient

# Each is the body of a function of p, and of a sparse argument A.
CALLS = {
    "free unknowns": (
        "K = matrix(p); u = np.zeros(4); K = (K + K.T) / 2; "
        "u[FREE] = spsolve(K[FREE, :][:, FREE].tocsc(), B[FREE] * p[1:]); u * (K * u)"
    ),
    "diagonals": "spsolve(sp.diags([p[1:], 3 + p, -1], [-1, 0, 2], (4, 4), 'csr') - p[0] * A, B)",
    "factors": "lu = splu((array(p) + L).tocsc()); lu.solve(lu.solve(np.outer(p, B)), 'T').ravel()",
    "given factors": (
        "x = LU.solve(p**2) * splu(OLD).solve(p, 'T')\n    for _ in range(len(p)):\n"
        "        A = A * 0.5\n        x = factorized(A)(x)\n    pass; x"
    ),
    "cg": (
        "K = L.T @ sp.diags_array(1 + p) @ L; "
        "x, info = cg(K, p, B, rtol=1e-13, M=sp.diags(1 / K.diagonal())); x + info"
    ),
    "products": (
        "K = sp.csr_array((np.repeat(p, 3)[:10], L.indices, L.indptr)); "
        "p @ (K * L.T).multiply(p[:, None]) + K.sum(0) + (A @ A) * p + K[1, 2]"
        " + K.dot(np.eye(4) * p)[1]"
    ),
    "blocks": (
        "K = sp.bmat([[matrix(p), None], [sp.kron(p[None, :2], OLD[:2, :2]), sp.eye(2)]]); "
        "np.asarray(sp.tril(K).sum(axis=1)).ravel() + K.toarray()[5]"
    ),
    "a loop of sums": (
        "K = sum(p[i] * BASIS[i] for i in range(3)); u = B\n    for _ in range(len(p)):\n"
        "        K = K + sp.diags_array(u**2)\n        u = spsolve(K, u + A @ p)\n    pass; u"
    ),
    "assembly in place": (
        "K = sp.lil_matrix((5, 5))\n    for e in range(len(p)):\n        K[e, e] += 1 + p[e]\n"
        "        K[np.ix_([e, e + 1], [e, e + 1])] += p[e] * np.array([[1, -1], [-1, 1]])\n"
        "    K[0, :] = 0; K[0, 0] = 1; spsolve(K.tocsr(), np.arange(1.0, 6))"
    ),
    "a copy's data": (
        "K = A.copy(); K.data[:4] = p; M = L.copy(); M.data = M.data * p[2]; M.setdiag(5 + p); "
        "K += M; K @ B"
    ),
    "complex": "np.abs(spsolve(array(p) + 1j * p[0] * L, B) + array(p) @ (p * 1j + 1))",
}
WHOLE = ("free unknowns", "products")


def function_of(body, tmp_path):
    first, _, last = body.rpartition("; ")
    source = f"{HEAD}def function(p, A):\n    {first or 'pass'}\n    return {last}\n"
    (tmp_path / "model.py").write_text(source)
    module = load(source, tmp_path)
    return module.function, module.OLD


@pytest.mark.filterwarnings("ignore:spsolve requires")
@pytest.mark.parametrize("name", CALLS)
def test_derivatives_match_differences(name, tmp_path):
    function, A = function_of(CALLS[name], tmp_path)
    expected = np.transpose([slope(lambda p: function(p, A), P, x) for x in np.eye(4)])
    model, close = vjpgen.compile(function), {"rtol": 1e-6, "atol": 1e-8}
    out, pullback = model.vjp(P, A)
    np.testing.assert_allclose(out, function(P, A), rtol=1e-10, atol=1e-14)
    np.testing.assert_allclose(pullback(np.cos(out)), np.cos(out) @ expected, **close)
    if name in WHOLE:
        np.testing.assert_allclose(model.sparse_jacobian(P, A).toarray(), expected, **close)
        total = vjpgen.compile(lambda p, A: np.sum(function(p, A)))
        curvature = [slope(lambda p: total.grad(p, A), P, x) for x in np.eye(4)]
        np.testing.assert_allclose(total.hessian(P, A), curvature, **close)


FAILURES = {
    "spsolve(sp.diags(p).tocsc(), B)": "spsolve: the matrix is singular",
    "D = sp.diags([-1.0, 1], [0, 1], (3, 4)); splu(D.T @ sp.diags(p[1:] + 0.1) @ D).solve(B)": (
        "splu: the matrix is singular"
    ),
    "cg(L.T @ L, p, maxiter=1)[0]": "cg did not converge",
    "expm_multiply(array(p), B)": "no gradient rule",
    "K = A.tocsc(); K[0, 0] = p[0]; A @ p": "change a .copy()",
    "spsolve(sp.kronsum(array(p), L[:1, :1]) + sp.diags(p), B)": "no gradient rule",
    "array(p).data": "`.data` of a sparse matrix",
    "matrix(p).sum(0) * B": "np.matrix",
    "K = array(p); M = K.T; K *= 2; M @ B": "shares memory",
    "v = p * 2; K = sp.coo_array((v, (COLS[:4], ROWS[:4]))); v[0] = 1; K.sum()": "shares memory",
}


@pytest.mark.parametrize("body", FAILURES)
def test_what_has_no_gradient_is_an_error_that_says_why(body, tmp_path):
    function, A = function_of(body, tmp_path)
    with pytest.raises((RuntimeError, ValueError), match=re.escape(FAILURES[body])):
        vjpgen.compile(function).vjp(P, A)


def rod(k):
    K = sp.diags_array([-k[1:], k + np.append(k[1:], 0), -k[1:]], offsets=[-1, 0, 1]).tocsc()
    return spsolve(K, np.ones(len(k)))[-1]


def test_nothing_becomes_dense():
    """Spring i carries the loads beyond it, so the end moves by the sum of (n - i) / k[i]."""
    model, k = vjpgen.compile(rod), np.linspace(1, 2, 20_000)
    model.grad(k[:3])
    tracemalloc.start()
    gradient, peak = model.grad(k), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(gradient, -np.arange(len(k), 0, -1) / k**2, rtol=1e-3)
    assert peak < 100 * k.nbytes


def test_a_written_file_runs_without_vjpgen(tmp_path):
    body = "K = matrix(p)[FREE][:, FREE] * p[0]; p @ cg(array(p) + A.T @ A + array(p).T, B, "
    function, A = function_of(f"{body}rtol=1e-12)[0] + spsolve(K, p[1:])[0]", tmp_path)
    written = tmp_path / "written.py"
    done = command("compile", f"{tmp_path}/model.py:function", "-o", written, "--only", "grad")
    assert done.exit_code == 0, done.output
    assert_passes_ruff(written.read_text())
    code = f"import sys, model, written; print(*written.grad({P.tolist()}, model.OLD))"
    printed = python("-c", f"{code}; assert 'vjpgen' not in sys.modules", cwd=tmp_path)
    expected = [slope(lambda p: function(p, A), P, x) for x in np.eye(4)]
    np.testing.assert_allclose([*map(float, printed.split())], np.ravel(expected), rtol=1e-5)
