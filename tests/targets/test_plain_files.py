"""With shapes given, a compiled file calls NumPy and SciPy in place of support code."""

import ast
import runpy

import numpy as np
import pytest
from commands import vjpgen
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, softmax

RNG = np.random.default_rng(0)
SQUARE = RNG.standard_normal((4, 4)) + 5 * np.eye(4)


def gaussian(a, y):
    factor = np.linalg.cholesky(a @ a.T)
    z = solve_triangular(factor, y, lower=True)
    return 0.5 * z @ z + np.sum(np.log(np.diag(factor)))


def classifier(a, y):
    return np.sum(logsumexp(a, axis=1) * y) + softmax(a, axis=0)[0] @ y


def masked(a, y):
    return np.sum((np.triu(a) @ y)[y > 0] ** 2)


def filtered(a, y):
    mean, spread, loss = np.zeros(len(a)), np.eye(len(a)), 0.0
    for seen in y:
        mean, spread = a @ mean / 5, a @ spread @ a.T / 25 + np.diag(a[0] ** 2)
        scale, miss = y @ spread @ y + 1, seen - y @ mean
        gain = spread @ y / scale
        mean, spread = mean + gain * miss, spread - np.outer(gain, gain) * scale
        loss += np.log(scale) + miss**2 / scale
    return loss


def lengths(a, y):
    steps = np.linalg.norm(np.diff(a, axis=0), axis=1)
    return np.sum(np.cumsum(steps) ** 2) * np.std(a) + np.linalg.norm(np.diff(a @ y, 2))


def picked(a, y):
    logits = a - a.max(axis=1, keepdims=True)
    return np.sum(np.exp(logits)[np.argsort(y)[:3]] ** 2) + np.sum(np.maximum(a @ a, 0))


def joined(a, y):
    wide = np.concatenate([a, np.roll(a, 1, axis=0) ** 2, a[:, :1]], axis=1)
    hidden = np.maximum(np.einsum("...j,jk", a, wide), 0)
    return np.einsum("i,ij,ij", y, hidden, wide) + np.trace(np.dot(a, a)) ** 2


def stepped(a, y):
    state, seen = y.copy(), []
    for row in a:
        state[1:] += row[1:] * state[:-1] / 9
        seen.append(state @ row)
    return np.var(np.array(seen))


def gradient_from_file(function, here, *shapes):
    options = [x for shape in shapes for x in ("--shape", shape)]
    vjpgen("compile", f"{__file__}:{function.__name__}", "--only", "grad", *options, "-o", "out.py")
    tree = ast.parse((here / "out.py").read_text())
    assert [x.name for x in tree.body if hasattr(x, "name")] == ["grad"]
    return runpy.run_path("out.py")["grad"]


@pytest.mark.parametrize(
    "function", [gaussian, classifier, masked, filtered, lengths, picked, joined, stepped]
)
def test_it_is_right_and_holds_no_support_code(function, here):
    y, step = np.array([0.5, -1.0, 2.0, 0.25]), 1e-6 * RNG.standard_normal((4, 4))
    change = (function(SQUARE + step, y) - function(SQUARE - step, y)) / 2
    gradient = gradient_from_file(function, here, "a=n n", "y=n")(SQUARE, y)
    np.testing.assert_allclose(np.vdot(gradient, step), change, rtol=1e-6)


def on_the_right(w, x):
    out = x @ w
    return np.sum(np.where(np.isfinite(out), out**2, 0))


def contracted(w, x):
    out = np.einsum("...j,jk", x, w) if w.ndim == 2 else np.einsum("...j,j", x, w)
    return np.sum(np.where(np.isfinite(out), out**2, 0))


def on_the_left(w, x):
    out = w.T @ x.T
    return np.sum(np.where(np.isfinite(out), out**2, 0))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", [on_the_right, on_the_left, contracted])
@pytest.mark.parametrize(("w", "pattern"), [(SQUARE, "d k"), (SQUARE[0], "d")])
def test_a_discarded_row_leaves_no_nan(function, w, pattern, here):
    rows = RNG.standard_normal((3, 4))
    x = np.vstack([rows, [np.nan, 1, 1, 1], [1, np.inf, 1, 1]])
    gradient = gradient_from_file(function, here, f"w={pattern}", "x=n d")(w, x)
    np.testing.assert_allclose(gradient, 2 * rows.T @ rows @ w)


def length(x):
    return np.linalg.norm(x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_norm_keeps_its_gradient_where_squares_leave_the_range(scale, here):
    gradient = gradient_from_file(length, here, "x=n")(np.array([3.0, -4.0]) * scale)
    np.testing.assert_allclose(gradient, [0.6, -0.8])


def cubes(given):
    return np.sum(given**3)


def test_a_parameter_may_have_the_name_of_a_variable_in_the_checks(here):
    np.testing.assert_allclose(gradient_from_file(cubes, here, "given=n")([1.0, 2.0]), [3, 12])


def test_it_refuses_to_round_into_an_array_of_integers(here):
    with pytest.raises(TypeError, match="would round"):
        gradient_from_file(stepped, here, "a=n n", "y=n")(SQUARE, np.arange(4))
