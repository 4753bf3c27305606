"""Tables, masked arrays, matrices and lists keep the meaning of their own operators."""

import numpy as np
import pandas as pd
import pytest
from rightness import X3, original, right, right_or_refused

import vjpgen

SERIES = pd.Series([1.0, 2.0, 4.0], index=["p", "q", "r"])
SHUFFLED = pd.Series([4.0, 1.0, 2.5], index=["r", "p", "q"])
GAPPY = pd.Series([0.0, np.nan, 5.0])
FRAME = pd.DataFrame(np.sqrt(np.arange(12.0)).reshape(4, 3), columns=["a", "b", "c"])
TARGET = pd.Series([1.0, 2.0, 3.0, 4.0])
MASKED = np.ma.masked_equal([0.5, -99.0, 2.0], -99.0)
SQUARE = np.arange(9.0).reshape(3, 3)


def running(function):
    return vjpgen.compile(function).value_and_grad


def written(function):
    namespace = {}
    exec(vjpgen.compile(function).source, namespace)
    return namespace["value_and_grad"]


RIGHT_OR_REFUSED = {
    "labels are aligned": (lambda w, a, b: np.sum((w * a - b) ** 2), SERIES, SHUFFLED),
    "aligned before they meet": (
        lambda w, a, b: np.sum(w * np.asarray(a - b) * a),
        SERIES,
        SHUFFLED,
    ),
    "std has ddof 1": (lambda w, y: np.sum((w - y) ** 2) / y.std(), SERIES),
    "so has var of a result": (lambda w, y: (w * y).var(), SERIES),
    "a frame sums by column": (lambda w, X: np.sum((X * w).sum() ** 2), FRAME),
    "a mean skips NaN": (lambda w, y: ((w - y) ** 2).mean(), GAPPY),
    "and a NaN that arises": (lambda w, y: np.mean(np.log(y - 1.5) * w), SERIES),
    "an index is a label": (lambda w, y: (w * y)[0] ** 2, pd.Series(X3, index=[2, 1, 0])),
    "slices align": (lambda w, y: np.sum(((w * y)[1:] - y[:-1]) ** 2), pd.Series(X3)),
    "a frame iterates its columns": (
        lambda w, X: sum(np.sum(w * c) for c in X),
        pd.DataFrame(SQUARE),
    ),
    "a series in a dict": (
        lambda w, d: np.sum((w * d["a"] - d["b"]) ** 2),
        {"a": SERIES, "b": SHUFFLED},
    ),
    "a masked argument": (lambda w, y: np.mean((w - y) ** 2), MASKED),
    "a masked array in a list": (lambda w, ys: np.mean((w - ys[0]) ** 2), [MASKED]),
    "a mask made inside": (lambda w, y: np.mean((w - np.ma.masked_less(y, 0)) ** 2), MASKED.data),
    "a matrix argument": (lambda w, A: np.sum(A * w[:, None]), np.matrix(SQUARE)),
    "a matrix made inside": (lambda w, A: np.sum(np.matrix(A) * w[:, None]), SQUARE),
    "a list is not equal": (lambda w, y: np.sum(w * (y == 1)) + np.sum((w - y) ** 2), [1, 0, 1]),
    "a list repeats": (lambda w, y: np.sum(w * y) * len(2 * y), [1, 0, 1]),
    "lists join": (lambda w, y: np.sum(w * y) * np.sum(np.array(y + y) ** 2), [1, 0, 1]),
}


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("made", [running, written])
@pytest.mark.parametrize("case", RIGHT_OR_REFUSED)
def test_an_object_keeps_its_meaning_or_is_refused(case, made):
    function, *data = RIGHT_OR_REFUSED[case]
    expected = original(function, X3, *data)
    right_or_refused(lambda: made(function)(X3, *data), expected, "pandas|mask|matrix|list")


PLAIN_DATA = {
    "least squares": (lambda w, X, y: np.mean((X @ w - y) ** 2), FRAME, TARGET),
    "logistic": (lambda w, X, y: np.mean(np.logaddexp(0, -y * (X @ w))), FRAME, TARGET),
    "dot": (lambda w, X, y: np.sum((X.dot(w) - y) ** 2) / len(y), FRAME, TARGET),
    "converted": (lambda w, y: np.sum(w * np.nan_to_num(y.to_numpy())), GAPPY),
    "values": (lambda w, X: np.sum(np.tanh(X.values @ w)), FRAME),
    "a list of numbers": (lambda w, y: np.sum((w - y) ** 2), [1, 0, 1]),
}


@pytest.mark.parametrize("made", [running, written])
@pytest.mark.parametrize("case", PLAIN_DATA)
def test_plain_data_is_taken_whatever_holds_it(case, made):
    function, *data = PLAIN_DATA[case]
    right(made(function)(X3, *data), original(function, X3, *data))


def test_columns_may_be_read_by_name():
    def loss(w, table):
        return np.mean((w[0] * table["a"] + w[1] * table["b"] + w[2] - table["c"]) ** 2)

    table = FRAME.assign(note="text", unused=np.nan)
    right(running(loss)(X3, table), original(loss, X3, table))


@pytest.mark.parametrize(
    "function",
    [
        lambda w, X, y: np.mean((X[["a", "c", "b"]] @ w - y) ** 2),
        lambda w, X, y: np.sum(np.tanh(X.iloc[:, :2] @ w[1:])),
        lambda w, X, y: np.sum((w[0] * X["a"] - y) ** 2),
    ],
)
def test_a_selection_from_a_table_is_plain_data(function):
    right(running(function)(X3, FRAME, TARGET), original(function, X3, FRAME, TARGET))
    expected = original(function, X3, FRAME, TARGET[::-1])
    right_or_refused(lambda: running(function)(X3, FRAME, TARGET[::-1]), expected, "align")


def test_a_refusal_names_the_line():
    def loss(w, y):
        residual = w - y
        return np.mean(residual**2)

    line = loss.__code__.co_firstlineno + 1
    with pytest.raises(TypeError, match=rf"test_foreign_values.py:{line}\b.*MaskedArray"):
        running(loss)(X3, MASKED)


def test_an_integer_among_the_parameters_stays_one():
    def loss(p):
        repeats = p["repeats"] if isinstance(p["repeats"], int) else 1
        return np.sum(p["w"][: p["repeats"]] ** 2) * repeats

    for made in (running, written):
        value, gradient = made(loss)({"w": X3, "repeats": 2})
        right((value, gradient["w"]), (10.0, np.array([4.0, 8.0, 0.0])))


@pytest.mark.parametrize("made", [running, lambda f: vjpgen.compile(f)._module["value_and_grad"]])
def test_a_table_outside_the_function_is_plain_data_too(made):
    def loss(w):
        return np.mean((FRAME @ w - TARGET) ** 2)

    right(made(loss)(X3), original(loss, X3))


@pytest.mark.parametrize("data", [[1, 0, 2], (1.0, 0.0, 2.0), range(3)])
def test_a_sequence_beside_an_array_is_an_array(data):
    right(running(lambda w, y: np.sum(w * y + y))(X3, data)[1], np.asarray(data, float))
