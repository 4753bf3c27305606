"""Slopes far out in a tail, where SciPy's own value has lost its digits."""

import mpmath as mp
import numpy as np
import pytest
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


def betabinom_tail(k, upper, a, b):
    counts = range(k + 1, 61) if upper else range(k + 1)
    return mp.fsum(mp.binomial(60, j) * mp.beta(j + a, 60 - j + b) for j in counts) / mp.beta(a, b)


def skellam_tail(k, upper, first, second):
    counts = range(k + 1, k + 30) if upper else range(k, k - 30, -1)
    root, ratio = 2 * mp.sqrt(first * second), mp.sqrt(first / second)
    return mp.fsum(ratio**j * mp.besseli(abs(j), root) for j in counts) * mp.exp(-first - second)


def zipf_tail(k, upper, a):
    return mp.zeta(a, k + 1) / mp.zeta(a) if upper else 1 - zipf_tail(k, True, a)


def vonmises_tail(x, upper, kappa):
    start = x if upper else -x
    cuts = [start + (mp.pi - start) * share for share in (0, 0.02, 0.1, 0.4, 1)]
    area = mp.quad(lambda t: mp.exp(kappa * (mp.cos(t) - mp.cos(x))), cuts, method="gauss-legendre")
    return area * mp.exp(kappa * mp.cos(x)) / (2 * mp.pi * mp.besseli(0, kappa))


@pytest.mark.parametrize(
    ("name", "tail", "fixed", "shapes", "lower", "upper"),
    [
        ("betabinom", betabinom_tail, (60,), (40.0, 90.0), [0, 10], [20, 45, 59]),
        ("skellam", skellam_tail, (), (3.0, 2.0), [-30, 0], [1, 18, 40]),
        ("zipf", zipf_tail, (), (9.0,), [], [1, 50, 3000]),
        ("vonmises", vonmises_tail, (), (30.0,), [-2.5, -0.1], [1.3]),
        ("vonmises", vonmises_tail, (), (2000.0,), [-0.01], [0.5]),
    ],
)
def test_a_tail_that_scipy_takes_from_one(name, tail, fixed, shapes, lower, upper):
    family, points = getattr(stats, name), np.array([*lower, *upper])

    def logs(shapes):
        args = (points, *fixed, shapes[0], shapes[-1])[: 1 + family.numargs]
        return np.array([family.logcdf(*args), family.logsf(*args), family.cdf(*args)])

    def slopes(x, place):
        def small(moved):
            return tail(x, x in upper, *shapes[:place], moved, *shapes[place + 1 :])

        size, slope = small(mp.mpf(shapes[place])), mp.diff(small, shapes[place], h=1e-9)
        side = -1 if x in upper else 1
        return [*[slope / size, -slope / (1 - size)][::side], side * slope]

    with mp.workdps(30):
        expected = [[slopes(x, i) for x in (*lower, *upper)] for i in range(len(shapes))]
    with np.errstate(all="ignore"):
        found = vjpgen.compile(logs).jacobian(np.array(shapes))
    found, expected = found.T, np.array(expected, float)
    np.testing.assert_allclose(found[..., :2], expected[..., :2], rtol=1e-8)
    np.testing.assert_allclose(found[..., 2], expected[..., 2], rtol=1e-8, atol=1e-13)
