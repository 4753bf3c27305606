"""Second derivatives of smooth functions that are written with kinked steps."""

import math

import numpy as np
import pytest
from rightness import right
from scipy.spatial.distance import cdist, pdist, squareform

import vjpgen

X = np.array([-1.0, 0.0, 2.0, 1.0, -0.0])
V = np.array([1.0, 2.0, -3.0, 0.5, 1.5])


def hessian_times(f, x, v, step):
    def bend(d):
        return f(x + step * d) + f(x - step * d)

    units = np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(bend(e + v) - bend(e - v)) / (4 * step**2) for e in units], x.shape)


def log_cosh(x):
    a = np.abs(x)
    return V @ (a + np.log1p(np.exp(-2 * a)) - np.log(2))


def log_add_exp(x):
    a, b = x**2, x
    return V @ (np.maximum(a, b) + np.log1p(np.exp(-np.abs(a - b))))


def softplus_of_numbers(x):
    total = 0.0
    for item in x:
        total += max(item, 0) + math.log1p(math.exp(-abs(item)))
    return total


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.sum(np.abs(x) ** 2),
        lambda x: np.sum(np.abs(x)[1:] ** 2),
        lambda x: np.sum(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))),
        lambda x: np.sum(np.maximum(x, 0)) - V @ x + np.sum(np.log1p(np.exp(-np.abs(x)))),
        lambda x: np.sum(np.sign(x) * np.tanh(np.abs(x))) ** 2,
        log_cosh,
        log_add_exp,
        softplus_of_numbers,
    ],
)
def test_hvp_where_steps_switch(f):
    right(vjpgen.compile(f).hvp(V, X), hessian_times(f, X, V, 1e-4), rtol=1e-5, atol=1e-5)


def test_a_jump_in_the_curvature_keeps_the_conventions():
    def f(x):
        return np.sum(x * np.abs(x) + np.maximum(x, 0) ** 2)

    right(vjpgen.compile(f).hvp(np.ones(1), np.zeros(1)), [0.5])


def twice_the_norm(x):
    n = np.linalg.norm(x)
    return 0.5 * n * n


def matern(x):
    r = np.sqrt(3) * squareform(pdist(x))
    return np.sum((1 + r) * np.exp(-r))


def used_twice(x):
    k = np.exp(-(np.linalg.norm(x) ** 2))
    return np.sum(k) + 2 * k


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.linalg.norm(x) ** 2,
        lambda x: np.sqrt(np.sum(x**2)) ** 2,
        lambda x: np.sum(np.square(np.linalg.norm(x, 2, axis=1) / 3)),
        lambda x: np.sum(np.hypot(x[0], 2 * x[1]) ** 2),
        lambda x: np.std(x) ** 2,
        lambda x: np.sum(cdist(x, np.eye(2) - np.eye(2)[0]) ** 2),
        lambda x: np.sum(np.abs(x[0] + 2j * x[1]) ** 2),
        lambda x: np.linalg.norm(np.fft.fft(x)) ** 2,
        lambda x: np.sum(np.abs(x) * np.abs(x)),
        twice_the_norm,
        matern,
        used_twice,
    ],
)
def test_hvp_of_a_smooth_function_of_a_length(f):
    x, v = np.zeros((2, 2)), V[:4].reshape(2, 2)
    right(vjpgen.compile(f).hvp(v, x), hessian_times(f, x, v, 1e-5), rtol=1e-3, atol=1e-4)


def chooses_an_entry(x):
    return np.exp(x[2] * 2 if x[0] > 0 else x[1])


def chooses_a_length(x):
    return np.sum(np.exp(x[:2] if x[0] > 0 else x))


def avoids_an_index(x):
    return x[3] if x[0] > 0 else np.exp(x[1])


def returns_from_a_loop(x):
    for value in x:
        if value > 0:
            return np.exp(abs(value))
    return x[1]


@pytest.mark.parametrize(
    ("function", "x", "curvatures"),
    [
        (chooses_an_entry, [0, 0, 0], [0, 1, 0]),
        (chooses_a_length, [0, 1, 1], [1, np.e, np.e]),
        (avoids_an_index, [0, 1, 1], [0, np.e, 0]),
        (returns_from_a_loop, [0, 1, 2], [0, np.e, 0]),
    ],
)
def test_a_branch_at_its_tie_has_the_derivatives_of_the_arm_that_runs(function, x, curvatures):
    model, x, v = vjpgen.compile(function), np.array(x, float), np.array([1.0, 2.0, 3.0])
    np.testing.assert_allclose(model.grad(x), curvatures)  # each is an exponential
    np.testing.assert_allclose(model.hvp(v, x), curvatures * v)


def test_an_iteration_that_returns_when_it_has_converged():
    def root(a):
        x = a
        for i in range(50):
            new = (x + a / x) / 2
            if i > 0 and abs(new - x) < 1e-12:
                return new
            x = new
        return x

    np.testing.assert_allclose(vjpgen.compile(root).hvp(1.0, 2.0), -(2.0**-1.5) / 4)
