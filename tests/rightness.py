"""Holds a result against a reference that does not come from vjpgen."""

import copy
import importlib
import re

import numpy as np

import vjpgen

X3 = np.array([1.0, 2.0, 3.0])
WEIGHTS = np.array([[1.0, 2.0, -1.0], [0.5, 3.0, 1.0], [2.0, -2.0, 0.25]])


def right(got, expected, rtol=1e-6, atol=1e-8):
    """The same shapes and numbers. A tuple is compared item by item."""
    if isinstance(expected, tuple):
        for item, wanted in zip(got, expected, strict=True):
            right(item, wanted, rtol, atol)
        return
    got, expected = np.asarray(got), np.asarray(expected)
    assert not np.isnan(expected).any(), "the reference must be a number"
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol)


def right_or_refused(run, expected, naming, **tolerances):
    """`run()` is right, or raises an error whose text matches `naming`, which is the cause."""
    try:
        got = run()
    except (vjpgen.CompileError, ValueError, TypeError) as error:
        assert re.search(naming, str(error), re.IGNORECASE), f"the cause is not named: {error}"
    else:
        right(got, expected, **tolerances)


def compiled(function, *args):
    """The compiled value, and the gradient in the first argument."""
    return vjpgen.compile(function).value_and_grad(*copy.deepcopy(args))


def original(function, x, *rest, step=1e-5):
    """The same from the function itself, by central differences."""

    def at(point):
        return float(function(point.copy(), *copy.deepcopy(rest)))

    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        move = np.zeros(x.shape)
        move[index] = step
        gradient[index] = (at(x + move) - at(x - move)) / (2 * step)
    return at(x), gradient


def module(name):
    return importlib.import_module(f"vjpgen.generated.{name}")
