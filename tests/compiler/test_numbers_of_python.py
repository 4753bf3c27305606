"""Python's own operations, where NumPy's would give another kind of value."""

import math
from itertools import zip_longest

import numpy as np
import pytest

import vjpgen

MASK = np.array([True, True, False, True])


def truncating(x):
    a = np.full(2, max(x, 0))
    a[0] = 1.5
    return a.sum() * x


def adding_an_array(x):
    y = [x, x]
    z = y
    y += x * MASK[:2]
    return np.prod(np.array(y)) + len(z)


def in_pairs(x):
    items = iter(x * np.arange(1, 6))
    return sum(a * b for a, b in zip(items, items, strict=False)) + next(items, 0)


def in_groups(x):
    return sum(a * b for a, b in zip_longest(*[iter(x * np.arange(1, 4))] * 2, fillvalue=1))


def after_a_header(x):
    items = iter(x * np.arange(1, 5))
    header = sum(a * b for a, b in zip([1, 2], items, strict=False))
    for i, _ in enumerate(items):
        if i == 0:
            break
    return header + sum(items)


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
        (lambda x: np.prod(np.array((x, 2) + (x,) * np.sum(MASK))), -8),
        (of_counted_length, -2),
        (adding_an_array, -8),
        (lambda x: ((math.cos(x) > 0) + (float(x) < 0)) * x, 2),
        (in_pairs, -28),
        (in_groups, -1),
        (after_a_header, 9),
    ],
)
def test_the_value_is_the_functions_in_its_type_too(f, slope):
    model, x = vjpgen.compile(f), np.float64(-1)
    for value, found in (model.value_and_grad(x), model.jvp(1.0, x)):
        assert (type(value), value, found) == (type(f(x)), f(x), slope)


def test_an_iterator_that_was_read_ahead_is_not_taken_for_empty():
    def f(x):
        items = iter(x)
        return next(item for item in items if item > 1) * sum(items)

    with pytest.raises(vjpgen.CompileError, match="has read this iterator"):
        vjpgen.compile(f).grad(np.arange(4.0))
