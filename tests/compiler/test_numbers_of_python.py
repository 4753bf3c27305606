"""Python's own operations, where NumPy's would give another kind of value."""

import numpy as np
import pytest

import vjpgen

MASK = np.array([True, True, False, True])


def truncating(x):
    a = np.full(2, max(x, 0))
    a[0] = 1.5
    return a.sum() * x


def of_counted_length(x):
    y = [0.0] * (max(int(np.log(30)), 1) + 1)
    y[1] = x**2
    return sum(y)


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: max(x, 0), 0),
        (lambda x: np.float32(2) * max(x, 0), 0),
        (lambda x: max(x, 2 * x, 0), 0),
        (lambda x: min(x, 2 * x, 0), 2),
        (lambda x: sum(x * i for i in range(max([x, 3]))), 3),
        (truncating, 1),
        (lambda x: np.sum(np.array([x] * np.sum(MASK)) ** 2), -6),
        (lambda x: np.sum(np.array((x, 1) * np.sum(MASK)) ** 2), -6),
        (lambda x: np.sum(((x, 1) * np.cumsum(MASK)[1:3]) ** 2), -8),
        (of_counted_length, -2),
    ],
)
def test_the_value_is_the_functions_in_its_type_too(f, slope):
    model, x = vjpgen.compile(f), np.float64(-1)
    for value, found in (model.value_and_grad(x), model.jvp(1.0, x)):
        assert (type(value), value, found) == (type(f(x)), f(x), slope)
