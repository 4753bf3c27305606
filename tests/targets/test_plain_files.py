"""With shapes given, a compiled file calls NumPy and SciPy in place of long support code."""

import ast
import runpy

import numpy as np
import pytest
from commands import vjpgen
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, softmax

RNG = np.random.default_rng(0)
SQUARE = RNG.standard_normal((4, 4)) + 5 * np.eye(4)
SHORT_HELPERS = {"times", "_masked", "masked_matmul", "require_finite", "diagonal_places"}


def gaussian(a, y):
    factor = np.linalg.cholesky(a @ a.T)
    z = solve_triangular(factor, y, lower=True)
    return 0.5 * z @ z + np.sum(np.log(np.diag(factor)))


def classifier(a, y):
    return np.sum(logsumexp(a, axis=1) * y) + softmax(a, axis=0)[0] @ y


def masked(a, y):
    return np.sum((np.triu(a) @ y)[y > 0] ** 2)


@pytest.mark.parametrize("function", [gaussian, classifier, masked])
def test_it_is_right_and_holds_only_short_helpers(function, here):
    shapes = "--shape", "a=n n", "--shape", "y=n"
    target = f"{__file__}:{function.__name__}"
    vjpgen("compile", target, "--only", "grad", *shapes, "-o", "out.py")
    tree, y = ast.parse((here / "out.py").read_text()), np.array([0.5, -1.0, 2.0, 0.25])
    assert {x.name for x in tree.body if hasattr(x, "name")} <= {"grad", *SHORT_HELPERS}
    step = 1e-6 * RNG.standard_normal((4, 4))
    change = (function(SQUARE + step, y) - function(SQUARE - step, y)) / 2
    gradient = runpy.run_path("out.py")["grad"](SQUARE, y)
    np.testing.assert_allclose(np.vdot(gradient, step), change, rtol=1e-6)
