"""Elementwise functions and products where a plain formula overflows, cancels or divides by 0."""

import importlib

import differences
import numpy as np
import pytest
from mpmath import mp
from rendering import module_of

from vjpgen.generated import elu, gelu, leaky_relu, log1p, prod, relu, xlogy
from vjpgen.support.polygammas import polygamma

TAILS = {
    "arcsin": (mp.asin, [1 - 2**-50, -1 + 2**-50, 1e200 + 1e200j]),
    "arccos": (mp.acos, [1 - 2**-50, 1e200 - 1e200j]),
    "arctan": (mp.atan, [1e140, 1e140 + 1e140j, 1e-9 + 1j]),
    "arctanh": (mp.atanh, [1 - 2**-50, 1e140j]),
    "arcsinh": (mp.asinh, [-1e250, -1e200 + 1e200j]),
    "arccosh": (mp.acosh, [1 + 2**-50, 1e250, -3 + 1j, -1e200 - 1e200j]),
    "tan": (mp.tan, [1 + 30j, 1 - 300j]),
    "log10": (mp.log10, [1e300, 1e-300]),
    "erfc": (mp.erfc, [25.0]),
    "ndtr": (mp.ncdf, [-35.0, 35.0]),
    "logit": (lambda x: mp.log(x / (1 - x)), [1e-200, 0.5 + 2**-40, 1 - 2**-50]),
    "log_expit": (lambda x: -mp.log1p(mp.exp(-x)), [-800.0, 600.0]),
    "gammaln": (lambda x: mp.re(mp.loggamma(x)), [1e-200, -20.25, 1e200]),
    "digamma": (mp.digamma, [-2.5, -1e12 - 0.25, 1e200]),
    "silu": (lambda x: x / (1 + mp.exp(-x)), [-600.0, 800.0]),
    "mish": (lambda x: x * mp.tanh(mp.log1p(mp.exp(x))), [-600.0, 800.0]),
    "gelu": (lambda x: x * mp.ncdf(x), [-35.0, 1e4]),
}


@pytest.mark.parametrize(
    ("name", "x"), [(name, x) for name, (_, points) in TAILS.items() for x in points]
)
def test_a_tail_agrees_with_mpmath(name, x):
    function = TAILS[name][0]
    out, pullback = importlib.import_module(f"vjpgen.generated.{name}").vjp(x)
    with mp.workdps(500):
        at = mp.mpmathify(x)
        step = abs(at) * mp.mpf(10) ** -50
        value, slope = function(at), (function(at + step) - function(at - step)) / (2 * step)
    np.testing.assert_allclose(out, complex(value), rtol=1e-11)
    np.testing.assert_allclose(pullback(1.0), complex(slope).conjugate(), rtol=1e-11)


@pytest.mark.parametrize("side", [0.0, -0.0])
@pytest.mark.parametrize("name", ["arcsin", "arccos", "arccosh"])
def test_on_a_branch_cut_the_slope_is_that_of_the_forwards_side(name, side):
    function = getattr(np, name)
    slope = (function(complex(-2 + 1e-6, side)) - function(complex(-2 - 1e-6, side))) / 2e-6
    found = importlib.import_module(f"vjpgen.generated.{name}").backward(1.0, complex(-2, side))
    np.testing.assert_allclose(found, slope.conjugate(), rtol=1e-8)


def test_gelus_approximation_is_flat_or_linear_where_its_cube_overflows():
    np.testing.assert_array_equal(gelu.backward([1.0, 1.0], [-1e200, 1e200], "tanh"), [0, 1])


def test_a_kink_gets_the_smallest_slope_between_its_sides():
    assert relu.backward(1.0, 0.0) == 0
    for module in (leaky_relu, elu):
        assert [module.backward(1.0, 0.0, slope) for slope in (-2, 0.25, 3)] == [0, 0.25, 1]


def test_xlogy_has_no_gradient_at_the_origin():
    assert xlogy.backward(1.0, 0.0, 0.0) == (0, 0)


@pytest.mark.parametrize("order", range(4))
def test_polygamma_agrees_with_mpmath(order):
    x = np.array([-40.3, -1.75, -0.4, 0.01, 7.0])
    expected = [float(mp.psi(order, value)) for value in x]
    np.testing.assert_allclose(polygamma(order, x), expected, rtol=1e-11)


WITH_ZEROS = np.array([[2.0, -3, 0.5, 4], [2, 0, -3, 5], [0, 2, 0, 3], [0, 0, 0, 7]])


def test_prod_holds_at_zeros():
    g = np.array([1.0, -2.0, 3.0, 0.5])
    expected = differences.gradient(lambda a: a.prod(1), [WITH_ZEROS], 0, g)
    np.testing.assert_allclose(prod.backward(g, WITH_ZEROS, 1), expected, atol=1e-9)


def test_so_does_its_second_derivative():
    def others(a):
        return np.stack([np.delete(a, i, 1).prod(1) for i in range(4)], 1)

    module = module_of("op: {inputs: [a], definition: 'product_of_others(a, 1)'}")
    g = differences.draw(np.random.default_rng(0), (4, 4))
    expected = differences.gradient(others, [WITH_ZEROS], 0, g)
    np.testing.assert_allclose(module.backward(g, WITH_ZEROS), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_log1p_of_a_small_complex_number_keeps_its_digits(dtype):
    x = np.array([1e-6 + 1e-7j, -3e-12 - 1e-13j, 0.3 - 0.2j, -2 + 1j], dtype)
    expected = [complex(mp.log1p(complex(entry))) for entry in x]
    np.testing.assert_allclose(log1p.forward(x), expected, 4 * np.finfo(dtype).eps)
