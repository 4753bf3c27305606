"""Loops that cut an array down, pick from it, or take windows of it."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from rightness import compiled, original, right

import vjpgen

RNG = np.random.default_rng(0)


def rest_of_the_rows(X):
    total = 0.0
    while len(X):
        total += np.sum(np.tanh(X[0]))
        X = X[1:]
    return total


def cut_on_some_trips(X):
    total = 0.0
    for t in range(7):
        if t % 3:
            X = X[t % 2 : -1]
        total += np.sum(X[:1] ** 2)
    return total + np.sum(X**3)


def turned_round_until_empty(X):
    total = 0.0
    for t in range(12):
        X = X[..., -2::-1]
        total += t * np.sum(X[..., :1] ** 2)
    return total


def two_at_once(X):
    total, rows = 0.0, [X[0], X[1] * 2, X[2]]
    for _ in range(3):
        total += rows[0] @ X[-1]
        X, rows = X[:-1], rows[1:]
    return total + X[0, 0]


def changed_on_the_way(X):
    X, total = X * X, 0.0
    for _ in range(3):
        total += np.sum(X[0] ** 2)
        X = X[1:, 1:]
    X = X.copy()
    X[0] = 1.0
    return total + np.sum(X**2)


def picked_along_an_axis(X):
    total = 0.0
    for t in range(5):
        total += np.sum(np.take_along_axis(X, np.full((2, 6), t), 0) ** 2)
    return total


@pytest.mark.parametrize(
    "function",
    [
        rest_of_the_rows,
        cut_on_some_trips,
        turned_round_until_empty,
        two_at_once,
        changed_on_the_way,
        picked_along_an_axis,
    ],
)
def test_the_derivatives_are_right(function):
    (X, direction), model = RNG.normal(size=(2, 8, 6)), vjpgen.compile(function)
    slope = (function(X + 1e-6 * direction) - function(X - 1e-6 * direction)) / 2e-6
    value, gradient = model.value_and_grad(X)
    general = model._module["grad"](X)
    found = np.vdot(gradient, direction), np.vdot(general, direction), model.jvp(direction, X)[1]
    assert value == pytest.approx(function(X))
    np.testing.assert_allclose(found, slope, rtol=1e-6)


@pytest.mark.parametrize("function", [rest_of_the_rows, picked_along_an_axis])
def test_no_trip_makes_a_whole_array_of_zeros(function, monkeypatch):
    X, model, made = np.ones((20, 6)), vjpgen.compile(function), []
    model.grad(X)
    zeros = np.zeros
    monkeypatch.setattr(np, "zeros", lambda *args: made.append(args) or zeros(*args))
    model.grad(X)
    assert len(made) == 1


def windows_and_halves(x, weights):
    total = np.sum(x**2)
    for t in range(len(x) - 4):
        total += sliding_window_view(x, 5)[t].sum()
    for t, weight in enumerate(weights):
        total += np.split(x, 2)[1][t] * weight
    while total < 0:
        total += np.split(x, 2)[0].sum()
    return total


def test_a_view_that_no_trip_takes_is_not_refused():
    model, x = vjpgen.compile(windows_and_halves), np.arange(3.0)
    np.testing.assert_array_equal(model.grad(x, []), 2 * x)
    np.testing.assert_array_equal(model.grad(np.ones(6), [7.0]), [3, 4, 4, 11, 4, 3])


@pytest.mark.parametrize("holder", [lambda x: np.split(x, 3), lambda x: {0: x[:1], 1: x[1:2]}])
def test_an_item_may_be_replaced_by_one_of_another_shape(holder):
    def f(x):
        items = holder(x)
        for i in range(len(x) - 1):
            items[i] = items[i] * x
        return np.sum(items[0] ** 2) + np.sum(items[1])

    x = np.array([0.3, 1.2, -0.7])
    right(compiled(f, x), original(f, x))
