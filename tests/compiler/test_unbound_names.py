"""A name without a value raises, as in Python, and one that always has a value costs nothing."""

import numpy as np
import pytest
from compiled_checks import CLOSE
from trees import slope

import vjpgen

X = np.array([0.3, -0.5, 0.8])


def in_one_arm(x, n):
    if n > 0:
        y = np.sum(x * x)
    return y


def constant_in_one_arm(x, n):
    if n > 0:
        scale = 2.0
    return scale * np.sum(x * x)


def in_a_loop(x, n):
    for i in range(n):
        pair = x[i], x[0]
    return pair[0] * pair[1]


def as_a_counter(x, n):
    for i in range(n):
        x = x * x + i
    return np.sum(x) + i


def by_an_earlier_trip(x, n):
    total = 0.0
    for i in range(len(x)):
        if i > 0:
            total += last * x[i]  # noqa: F821
        if n > 0:
            last = x[i]  # noqa: F841
    return total


def for_a_closure(x, n):
    def scaled():
        return np.sum(x * weights)

    if n > 0:
        weights = x
    return scaled()


def deleted(x, n):
    y = x
    if n == 0:
        del y
    return np.sum(y * y)


def skipped_by_its_expression(x, n):
    is_large = n > 0 and (y := np.sum(x * x)) > 0
    return y + is_large


@pytest.mark.parametrize(
    "function",
    [
        in_one_arm,
        constant_in_one_arm,
        in_a_loop,
        as_a_counter,
        by_an_earlier_trip,
        for_a_closure,
        deleted,
        skipped_by_its_expression,
    ],
)
def test_a_name_that_has_no_value_raises(function):
    model = vjpgen.compile(function)
    value, gradient = model.value_and_grad(X, 2)
    assert value == pytest.approx(function(X, 2))
    np.testing.assert_allclose(gradient @ X, slope(lambda x: function(x, 2), X, X), **CLOSE)
    for method in (function, model, model.grad):
        with pytest.raises(NameError):
            method(X, 0)


def caught(x, n):
    if n > 0:
        y = np.sum(x * x)
    try:
        return y
    except UnboundLocalError:
        return np.sum(x)


def test_the_error_can_be_caught():
    model = vjpgen.compile(caught)
    np.testing.assert_allclose([model.grad(X, 0), model.grad(X, 1)], [np.ones(3), 2 * X])


def always_assigned(x, n):
    for _ in range(20):
        fixed = x = np.sin(x)
    while True:
        x = x / 2
        if x[0] < 0.01:
            halved = x
            break
    for entry in x:
        if entry > 0:
            found = entry
            break
    else:
        found = 0.0
    if n:
        extra = x * x
    total = np.sum(fixed + halved) + found
    if n:
        total += np.sum(extra)
    return total


def test_a_name_that_always_has_a_value_is_not_tested():
    source = vjpgen.compile(always_assigned).source
    assert "Unbound" not in source
    assert "is_unset" not in source
