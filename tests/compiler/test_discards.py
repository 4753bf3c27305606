"""An entry that is left out adds exactly 0, whatever its slope, and other steps still warn."""

import warnings

import numpy as np
import pytest
from rightness import X3, original, right

import vjpgen

HOLES = np.array([0.5, np.nan, 2.0])
SEEN = np.array([True, False, True])


def overwritten(x, y, seen):
    errors = (x - y) ** 2
    errors[~seen] = 0
    return np.sum(errors)


def diagonal_filled(x, y, seen):
    forces = 1 / (x[:, None] - x) ** 2
    np.fill_diagonal(forces, 0)
    return np.sum(forces)


def skipped_in_a_loop(x, y, seen):
    total = 0.0
    for error, is_seen in zip((x - y) ** 2, seen, strict=True):
        if is_seen:
            total += error
    return total


def unpacked(x, y, seen):
    first, _, last = x * y
    return first * last


DISCARDS = {
    "a mask": lambda x, y, seen: np.sum(((x - y) ** 2)[seen]),
    "where": lambda x, y, seen: np.sum(np.where(seen, (x - y) ** 2, 0)),
    "where=": lambda x, y, seen: np.sum((x - y) ** 2, where=seen),
    "a slice": lambda x, y, seen: np.sum(np.sin(x * y)[::2]),
    "an index": lambda x, y, seen: np.sin(x * y)[0],
    "indices": lambda x, y, seen: np.sum(np.take(x * y, [0, 2, 2]) ** 2),
    "delete": lambda x, y, seen: np.sum(np.delete(x * y, 1) ** 2),
    "nansum": lambda x, y, seen: np.nansum((x - y) ** 2),
    "triu": lambda x, y, seen: np.sum(np.triu(1 / (x[:, None] - x), 1)),
    "triu_indices": lambda x, y, seen: np.sum(
        1 / np.sqrt((x[:, None] - x) ** 2)[np.triu_indices(3, 1)]
    ),
    "a trace": lambda x, y, seen: np.trace(np.log(x * np.eye(3))),
    "rows of a product": lambda x, y, seen: np.sum((np.outer(y, X3) @ x)[seen] ** 2),
    "after a transpose": lambda x, y, seen: np.sum(np.exp(np.outer(x, y) / 9).T.reshape(9)[:3]),
    "a maximum": lambda x, y, seen: np.max(np.log(x * [1, 0, 1])),
    "overwritten": overwritten,
    "a filled diagonal": diagonal_filled,
    "a loop": skipped_in_a_loop,
    "unpacking": unpacked,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", DISCARDS)
def test_a_discarded_entry_adds_nothing(case):
    function = DISCARDS[case]
    value, gradient = original(function, X3, HOLES, SEEN)
    model = vjpgen.compile(function)
    right(model.value_and_grad(X3, HOLES, SEEN), (value, gradient))
    right(model.vjp(X3, HOLES, SEEN)[1](1.0), gradient)
    right(model._module["grad"](X3, HOLES, SEEN), gradient)
    right(model.jvp(X3, X3, HOLES, SEEN), (value, gradient @ X3))


def test_a_nan_that_is_not_discarded_reaches_the_gradient():
    gradient = vjpgen.compile(lambda x, y: np.sum((x * y)[:2])).grad(X3, HOLES)
    np.testing.assert_array_equal(gradient, [0.5, np.nan, 0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_entry_that_stands_still_adds_nothing_to_a_tangent():
    model = vjpgen.compile(lambda x: np.sum(np.sqrt(x) + x * x))
    _, tangent = model.jvp(np.array([1.0, 0.0, 0.0]), np.array([4.0, 0.0, np.inf]))
    right(tangent, 8.25)


def test_a_step_that_overflows_on_purpose_does_not_silence_the_others():
    def loss(x, y):
        with np.errstate(divide="ignore"):
            floor = np.maximum(np.log(x * 0), -5)
        return np.sum(np.logaddexp(0, x * 1e3) + floor) + np.sum(np.log(y))

    model = vjpgen.compile(loss)
    for run in (model.forward, model.value_and_grad, model._module["value_and_grad"]):
        with warnings.catch_warnings(action="error"):
            run(-X3, X3)
        with pytest.warns(RuntimeWarning, match="invalid value encountered in log"):
            run(-X3, -X3)
