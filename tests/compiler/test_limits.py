"""Derivatives at points where the formula is 0/0, or the chain rule is 0 times infinity."""

import math

import numpy as np
import pytest
from rightness import original, right
from scipy import special

import vjpgen

Y = np.array([0.5, 2.0, 3.0])
X, V = np.array([0.0, 1.0]), np.array([2.0, -3.0])
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


def by_where(x):
    return np.sum(np.where(x == 0, 1, np.expm1(x) / x))


def by_a_safe_divisor(x):
    safe = np.where(x == 0, 1, x)
    return np.sum(np.where(x != 0, np.expm1(safe) / safe, 1))


def by_masks(x):
    out = np.ones_like(x)
    out[x != 0] = np.expm1(x[x != 0]) / x[x != 0]
    return np.sum(out)


def by_appends(x):
    out = []
    for item in x:
        if item:
            out.append(math.expm1(item) / item)
        else:
            out.append(1.0)
    return sum(out)


def by_three_arms(x):
    out = np.ones(len(x))
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = np.expm1(x[i]) / x[i]
        elif x[i] < 0:
            out[i] = (np.exp(x[i]) - 1) / x[i]
    return np.sum(out)


@pytest.mark.parametrize("f", [by_where, by_a_safe_divisor, by_masks, by_appends, by_three_arms])
def test_each_way_to_write_a_shortcut(f):
    right(vjpgen.compile(f).grad(X), [1 / 2, 1], rtol=1e-10, atol=0)  # 1 + x/2 + x**2/6 + ...


def test_every_derivative_and_the_written_file():
    model, namespace = vjpgen.compile(by_where), {}
    exec(model.source, namespace)
    right(namespace["grad"](X), [1 / 2, 1])
    right(model.jvp(V, X)[1], V @ [1 / 2, 1])
    right(model.hvp(V, X), V * [1 / 3, np.e - 2])
    value, gradient = model.value_and_grad(X.astype(np.float32))
    assert value == by_where(X.astype(np.float32))
    assert gradient.dtype == np.float32
    right(gradient, [1 / 2, 1])


def test_box_cox_has_its_limit_at_any_scale():
    def box_cox(power, y):
        if power == 0:
            return np.sum(np.log(y))
        return np.sum((y**power - 1) / power)

    model = vjpgen.compile(box_cox, wrt=("power", "y"))
    for y in (Y, Y * 1e30, Y**0.001):
        right(model.grad(0.0, y), (np.sum(np.log(y) ** 2) / 2, 1 / y), atol=0)


def test_each_entry_has_its_own_scale_and_its_own_verdict():
    def f(x, rate, at_zero):
        return np.sum(np.where(x == 0, at_zero, np.expm1(rate * x) / x))

    rate = np.array([1e-5, 1, 1e9, 1])
    gradient = vjpgen.compile(f).grad(np.zeros(4), rate, rate * np.array([1, 1, 1, 2]))
    right(gradient, rate**2 / 2 * [1, 1, 1, 0], atol=0)  # the last one jumps


def rotated(w):
    angle = np.linalg.norm(w)
    if not angle > 0:
        return np.log(Y) @ Y
    axis = w / angle
    turned = np.cross(axis, Y) * np.sin(angle) + axis * (axis @ Y) * (1 - np.cos(angle))
    return np.log(Y) @ (Y * np.cos(angle) + turned)


def logarithmic_mean(p):
    a, b = p
    return a if a == b else (a - b) / (np.log(a) - np.log(b))


def skips_a_product(p):
    return p[1] if p[0] == 0 else p[1] + p[0] * p[2]


@pytest.mark.parametrize(
    ("f", "x"), [(rotated, [0, 0, 0]), (logarithmic_mean, [2, 2]), (skips_a_product, [0, 1, 2])]
)
def test_shortcuts_of_several_values(f, x):
    x = np.array(x, float)
    right(vjpgen.compile(f).grad(x), original(f, x, step=1e-3)[1], rtol=1e-5)


def test_a_formula_that_has_only_one_side():
    model = vjpgen.compile(lambda x: 1.0 if x == 0 else np.sin(np.sqrt(x)) / np.sqrt(x))
    right(model.grad(0.0), -1 / 6)


@pytest.mark.parametrize(
    "arm", [lambda x: x / abs(x), lambda x: np.cos(x) / x, lambda x: np.sin(x) ** 2 / abs(x)]
)
def test_a_jump_a_pole_or_a_kink_keeps_the_slope_of_the_shortcut(arm):
    assert vjpgen.compile(lambda x: 0.25 * x if x == 0 else arm(x)).grad(0.0) == 0.25


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: np.sqrt(x) ** 2, 1),
        (lambda x: np.cos(V * np.sqrt(x)), -2),
        (lambda x: np.sqrt(3 * x) * np.sin(np.sqrt(3 * x)), 3),
    ],
)
def test_a_root_that_is_flattened(f, slope):
    right(vjpgen.compile(f).backward(np.ones(2), X)[0], slope)


def test_the_curvature_of_a_flattened_root():
    model = vjpgen.compile(lambda x: np.sum(np.cos(np.sqrt(x))))  # 1 - x/2 + x**2/24 - ...
    right(model.hvp(V, np.zeros(2)), V / 12)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: V * np.sqrt(x),
        lambda x: np.exp(-(np.sqrt(np.sum(V * x**2)) ** 2)),
    ],
)
def test_no_test_is_written_where_there_is_no_limit_to_find(f):
    assert "if ties" not in vjpgen.compile(f).source


def squared_lengths(x):
    lengths = np.linalg.norm(x, axis=1)
    return lengths @ lengths


@pytest.mark.parametrize("f", [squared_lengths, lambda x: np.sum(np.sort(x) ** 2)])
def test_hvp_of_a_sum_of_squares_in_disguise(f):
    v = np.array([V, Y[:2]])
    right(vjpgen.compile(f).hvp(v, np.zeros((2, 2))), 2 * v)


def test_a_shortcut_beside_a_library_call_that_checks_its_shape():
    def kernel(x):
        return np.sum(special.diric(x, 5))

    x = np.array([0.0, 0.5, 0.9])
    expected = -(2 * np.sin(x) + 4 * np.sin(2 * x)) / 5
    np.testing.assert_allclose(vjpgen.compile(kernel).grad(x), expected, atol=1e-9)
