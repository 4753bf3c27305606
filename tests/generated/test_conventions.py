"""Kinks, tails, infinities and mistaken arguments."""

import mpmath
import numpy as np
import pytest
import scipy.special

from vjpgen.generated import abs as absolute
from vjpgen.generated import (
    expit,
    layer_norm,
    log_softmax,
    logsumexp,
    maximum,
    mean,
    minimum,
    multiply,
    partition,
    softmax,
    softmax2d,
    sqrt,
    tanh,
)
from vjpgen.generated import max as largest


@pytest.mark.parametrize("module", [absolute, sqrt])
@pytest.mark.parametrize("zero", [0.0, 0j])
def test_the_gradient_at_zero_is_zero(module, zero):
    assert module.backward(1.0, zero) == 0


def test_ties_split_evenly():
    assert maximum.backward(1.0, 2.0, 2.0) == minimum.backward(1.0, 2.0, 2.0) == (0.5, 0.5)
    gradient = largest.backward([6.0, 1.0], [[5, 5, 5], [1, 7, 2]], axis=1)
    np.testing.assert_array_equal(gradient, [[2, 2, 2], [0, 1, 0]])
    np.testing.assert_array_equal(partition.backward([4, 0, 0], [1.0, 7.0, 1.0], 0), [2, 0, 2])


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 30), (np.float64, 300)])
@pytest.mark.parametrize(
    ("module", "function"), [(tanh, mpmath.tanh), (expit, lambda x: 1 / (1 + mpmath.exp(-x)))]
)
def test_both_tails_keep_their_digits(module, function, dtype, reach):
    x = np.linspace(-reach, reach, 21, dtype=dtype)
    with mpmath.workdps(400):
        expected = [float(mpmath.diff(function, mpmath.mpf(float(point)))) for point in x]
    gradient = module.backward(np.ones_like(x), x)
    np.testing.assert_allclose(gradient, expected, rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("gap", [10, 20, 44, 200])
@pytest.mark.parametrize(("module", "outer"), [(softmax, lambda p: p), (log_softmax, mpmath.log)])
def test_saturation_costs_only_the_winner_and_only_one_rounding_of_g(module, outer, gap):
    x, g = [0.0, 1.0, float(gap)], [0.0, 0.0, 0.7]

    def loss(*x):
        return g[2] * outer(mpmath.exp(x[2]) / sum(map(mpmath.exp, x)))

    with mpmath.workdps(200):
        expected = [float(mpmath.diff(loss, x, order)) for order in np.eye(3, dtype=int).tolist()]
    gradient = module.backward(g, x)
    np.testing.assert_allclose(gradient[:2], expected[:2], rtol=1e-12)
    assert gradient[2] == pytest.approx(expected[2], rel=0, abs=2 * np.finfo(float).eps * g[2])


@pytest.mark.parametrize(
    "a", [[-np.inf, -np.inf], [-np.inf, 1.0], [np.inf, 1.0], [np.nan, 1.0], [1e308, 1e308], []]
)
def test_logsumexp_of_extreme_values_is_scipys(a):
    with np.errstate(all="ignore"):
        expected = scipy.special.logsumexp(a)
    np.testing.assert_allclose(logsumexp.forward(a), expected)


def test_a_zero_weight_hides_any_term_of_logsumexp():
    out, pullback = logsumexp.vjp([1.0, 5000.0], b=[2.0, 0.0], wrt="a")
    assert out == pytest.approx(1 + np.log(2))
    np.testing.assert_allclose(pullback(1.0), [1, 0])


def test_python_numbers_do_not_promote_float32():
    x = np.ones((2, 3), np.float32)
    out, pullback = multiply.vjp(x, 2.5)
    dx, dscale = pullback(np.ones((2, 3)))
    assert (out.dtype, dx.dtype, dscale.shape, dscale) == (np.float32, np.float32, (), 6)
    assert layer_norm.forward(x, 3, eps=np.float64(0.1)).dtype == np.float32


def test_dtype_widens_the_output_but_not_the_gradient():
    out, pullback = mean.vjp(np.ones(4, np.float32), dtype=np.float64)
    assert out.dtype == np.float64
    np.testing.assert_array_equal(pullback(1.0), np.full(4, 0.25, np.float32), strict=True)


def test_a_width_that_channels_does_not_divide_is_a_clear_error():
    with pytest.raises(ValueError, match=r"softmax2d: scores .*\(2, 10\).*channels = 3.*dividing"):
        softmax2d.forward(np.ones((2, 10)), channels=3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: softmax2d.forward(np.ones((2, 6)), 0), ValueError, "channels must be at least 1"),
        (lambda: softmax2d.forward(np.ones((2, 6)), 1.5), TypeError, "must be an integer"),
        (lambda: softmax2d.forward(np.ones(6), 2), ValueError, r"scores has shape \(6,\)"),
        (lambda: layer_norm.forward(np.ones((2, 3)), 2), ValueError, "input has shape"),
        (lambda: layer_norm.forward(np.ones((2, 3)), 3, [1]), ValueError, "weight has shape"),
        (lambda: layer_norm.forward(np.ones(3), 3, eps=-1), ValueError, "needs eps >= 0"),
        (lambda: layer_norm.vjp(np.ones(3), 3, wrt="bias"), ValueError, "not a differentiable"),
        (lambda: mean.forward(np.ones(3), dtype=int), TypeError, "floating-point"),
        (lambda: tanh.forward("1"), TypeError, "x must hold numbers"),
        (lambda: tanh.forward(None), TypeError, "x must hold numbers"),
        (lambda: tanh.forward(np.ma.ones(2)), TypeError, "masked"),
        (lambda: tanh.vjp(1.0, wrt=True), TypeError, "names and positions"),
    ],
)
def test_a_mistaken_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
