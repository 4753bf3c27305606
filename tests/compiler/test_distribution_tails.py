"""Slopes far out in a tail, where SciPy's own value has lost its digits."""

import mpmath as mp
import numpy as np
from scipy import stats

import vjpgen


def test_the_slopes_of_rices_logsf_keep_their_digits():
    def density(t, b):
        return t * mp.exp(-(t * t + b * b) / 2) * mp.besseli(0, b * t)

    def slopes(x, b):
        tail = mp.quad(lambda t: density(t, b), [x, x + 1, x + 4, x + 20], method="gauss-legendre")
        in_b = x * mp.exp(-(x * x + b * b) / 2) * mp.besseli(1, b * x)
        return float(-density(x, b) / tail), float(in_b / tail)

    def survival(x, b):
        return np.sum(stats.rice.logsf(x, b))

    x, b = np.array([0.5, 3.9, 4.1, 9.0, 26.0]), np.array([1.0, 1.0, 1.0, 1.0, 20.0])
    with mp.workdps(30):
        expected = [slopes(*map(mp.mpf, pair)) for pair in zip(x, b, strict=True)]
    value, found = vjpgen.compile(survival, ("x", "b")).value_and_grad(x, b)
    assert value == survival(x, b)
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-9)
