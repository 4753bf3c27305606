"""Numbers that travel as texts, as keys, through a spent iterator or in an array without axes."""

import numpy as np
import pytest

import vjpgen

X = np.array([1.5, 2.5])


@pytest.mark.parametrize(
    "f",
    [
        lambda x: float(str(x[0])) * x[1],
        lambda x: float(f"{x[0]}") * x[1],
        lambda x: float("%g" % x[0]) * x[1],  # noqa: UP031
        lambda x: x.astype(str).astype(float) @ x,
        lambda x: sum(key * item for key, item in {x[0]: x[1]}.items()),
        lambda x: max({t: -t for t in x}) + x[0],
    ],
)
def test_a_gradient_through_a_text_or_a_key_is_refused(f):
    with pytest.raises(vjpgen.CompileError, match="no gradient can pass through"):
        vjpgen.compile(f).grad(X)


def looked_up(x):
    table = {x[0]: x[1], f"{x[0]}": 2.0}
    return sum(table.values()) * table[f"{x[0]}"] + float(str(vjpgen.stop_gradient(x[0])))


def test_texts_and_keys_may_name_things():
    value, gradient = vjpgen.compile(looked_up).value_and_grad(X)
    assert (value, *gradient) == (10.5, 0, 2)


def with_history(x):
    history = []
    for entry in x:
        history.append({"message": f"loss {entry**2:.2f}", "loss": entry**2})
    return float(history[0]["loss"]) + np.sum(np.array([row["loss"] for row in history[1:]]))


def renamed(x):
    squares = {}
    for name, entry in zip("ab" * len(x), x):  # noqa: B905
        squares[name] = entry**2
    for name, entry in sorted(squares.items()):
        squares[f"{name}_half".upper()] = squares[name] = entry / 2
    return sum(float(entry) for _, entry in squares.items())


@pytest.mark.parametrize("f", [with_history, renamed])
def test_numbers_may_share_a_container_with_texts(f):
    np.testing.assert_allclose(vjpgen.compile(f).grad(X), 2 * X)


def test_reversed_gives_its_items_once():
    with pytest.raises(vjpgen.CompileError, match="used up"):
        vjpgen.compile(lambda x: sum(items := reversed(x)) + sum(items)).grad(X)
    model = vjpgen.compile(lambda x: 2 * next(items := reversed(x)) + sum(items))
    assert [*model.grad(X)] == [1, 2]


@pytest.mark.parametrize(
    ("make", "factor"),
    [
        (lambda x: (x[:1] * 1).squeeze(), 3),
        (lambda x: np.squeeze(x[:1].copy()).T, 3),
        (lambda x: np.tensordot(x, [1, 0], 1), 3),
        (lambda x: np.squeeze(x[0] * 1), 1),
        (lambda x: np.reshape(x[:1] * 1, ()), 3),
    ],
)
def test_an_array_without_axes_changes_under_every_name(make, factor):
    def f(x):
        first = second = make(x)
        first *= 3
        return second * x[1]

    value, gradient = vjpgen.compile(f).value_and_grad(X)
    assert value == f(X) == factor * 3.75
    assert [*gradient] == [factor * 2.5, factor * 1.5]


def test_a_reshaped_number_is_not_changed_in_place():
    def f(x):
        first = second = np.sum(x).reshape(())
        first *= 3
        return second

    with pytest.raises(ValueError, match="reshaped number"):
        vjpgen.compile(f).grad(X)
