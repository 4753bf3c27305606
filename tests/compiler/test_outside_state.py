"""A compiled function sees the program as it is now, and a pullback the point where it was made."""

import functools
import types

import numpy as np
import pytest
from rightness import WEIGHTS, X3, original, right

import vjpgen

SCALE, DATA, ACTIVATION = 1.0, np.ones(3), np.sin
SETTINGS = {"rate": 1.0, "squared": False, "layers": [np.ones(3)]}
CONFIG = types.SimpleNamespace(power=2, inner=types.SimpleNamespace(shift=0.0))


def reads_everything(x):
    y = ACTIVATION(x * DATA + CONFIG.inner.shift) * SETTINGS["rate"]
    for layer in SETTINGS["layers"]:
        y = y * layer
    return SCALE * np.sum(y**CONFIG.power) + (x @ x if SETTINGS["squared"] else 0.0)


CHANGES = {
    "a number": lambda patch: patch.setitem(globals(), "SCALE", 3.0),
    "an array": lambda patch: patch.setitem(globals(), "DATA", X3 / 2),
    "its rank": lambda patch: patch.setitem(globals(), "DATA", WEIGHTS),
    "a number for an array": lambda patch: patch.setitem(globals(), "DATA", 0.5),
    "a function": lambda patch: patch.setitem(globals(), "ACTIVATION", np.tanh),
    "an item": lambda patch: patch.setitem(SETTINGS, "rate", 0.5),
    "a flag": lambda patch: patch.setitem(SETTINGS, "squared", True),
    "a list": lambda patch: patch.setitem(SETTINGS, "layers", [X3, X3]),
    "an attribute": lambda patch: patch.setattr(CONFIG, "power", 3),
    "an inner attribute": lambda patch: patch.setattr(CONFIG.inner, "shift", 0.25),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_has_changed_since_compile_is_seen(change, monkeypatch):
    model, before = vjpgen.compile(reads_everything), original(reads_everything, X3)
    right(model.value_and_grad(X3), before)
    with monkeypatch.context() as patch:
        CHANGES[change](patch)
        after = original(reads_everything, X3)
        assert after[0] != before[0]
        right(model.value_and_grad(X3), after)
        right(model.jvp(X3, X3), (after[0], after[1] @ X3))
    right(model.value_and_grad(X3), before)


def test_arrays_and_lists_that_change_in_place_are_seen():
    data, layers = np.ones(3), [np.ones(3)]

    def loss(x):
        return sum(np.sum((x * data * layer) ** 2) for layer in layers)

    model = vjpgen.compile(loss)
    model.grad(X3)
    data[:] = X3
    layers.append(X3 / 2)
    right(model.value_and_grad(X3), original(loss, X3))


def test_a_closure_variable_and_an_attribute_of_self_are_seen():
    class Model:
        rate = 1.0

        def loss(self, x):
            return self.rate * np.sum(x**power)

    power, instance = 2, Model()
    model = vjpgen.compile(instance.loss)
    for step in range(1, 5):
        right(model.value_and_grad(X3), original(instance.loss, X3))
        instance.rate, power = step / 2, 2 + step % 2


def test_a_partial_and_a_default_keep_the_value_that_they_bound():
    rate = 2.0
    bound = vjpgen.compile(functools.partial(lambda x, rate: rate * np.sum(x), rate=rate))
    default = vjpgen.compile(lambda x, rate=rate: rate * np.sum(x))
    rate = 5.0
    right((bound.grad(X3), default.grad(X3)), (np.full(3, 2.0), np.full(3, 2.0)))


def test_an_array_is_not_written_into_the_running_source():
    table = np.arange(1e5) + 0.123
    model = vjpgen.compile(lambda x: np.sum(x * table[:3]))
    assert len(model.source) < 20_000
    assert "table" in model.source.partition('"""\n')[0]


def test_a_function_object_sees_a_change_too():
    rate = 1.0
    function = vjpgen.Function(lambda x: {"y": rate * x})
    for rate in (1.0, 3.0):
        state, outputs = function.forward({"x": X3}, keep_for_backward=["y"])
        right(outputs["y"], rate * X3)
        right(function.backward(state, {"y": np.ones(3)}, ["x"])["x"], np.full(3, rate))


def looping(x, data):
    h = x
    for row in data["rows"]:
        h = np.tanh(h * row)
    return h


BIAS = np.array([0.5, -1.0, 2.0])
PULLED = {
    "a product": lambda x, data: x * data["rows"][0],
    "its own output": lambda x, data: np.exp(x),
    "a view of an argument": lambda x, data: np.sin(x[::-1]) * data["rows"].T[1],
    "a global": lambda x, data: x * BIAS,
    "an index": lambda x, data: x[data["places"]] ** 2,
    "a mask": lambda x, data: np.where(data["mask"], x, 0),
    "a loop": looping,
    "a zip": lambda x, data: sum(
        np.sin(x * a * b) for a, b in zip(data["rows"], data["places"], strict=True)
    ),
    "items": lambda x, data: sum(np.sin(x * value) for key, value in data.items() if key != "rows"),
    "rows by index": lambda x, data: sum(np.sin(x * data["rows"][i]) for i in range(3)),
}


@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize("case", PULLED)
def test_a_pullback_is_at_the_point_where_it_was_made(case, is_written, monkeypatch):
    monkeypatch.setitem(globals(), "BIAS", BIAS.copy())
    function, x = PULLED[case], X3 / 4
    data = {"rows": WEIGHTS.copy(), "places": np.array([2, 2, 0]), "mask": X3 > 1.5}
    _, expected = original(lambda x, data: function(x, data) @ X3, x, data)
    model = vjpgen.compile(function)
    out, pullback = (model._module["vjp"] if is_written else model.vjp)(x, data)
    for array in (x, out, BIAS, *data.values()):
        array[...] = 1
    data.clear()
    right(pullback(X3), expected)


def test_a_default_is_the_very_object():
    def loss(x, data=np.ones(3), *, more=np.ones(3)):  # noqa: B008
        return np.sum(x * data * more)

    model = vjpgen.compile(loss)
    model.grad(X3)
    loss.__defaults__[0][:], loss.__kwdefaults__["more"][:] = X3, 2
    right(model.grad(X3), 2 * X3)


def test_an_attribute_that_comes_later_is_seen():
    options = types.SimpleNamespace()
    model = vjpgen.compile(
        lambda x: np.sum(x) * getattr(options, "rate", 1.0) * (1 + hasattr(options, "twice"))
    )
    model.grad(X3)
    options.rate, options.twice = 3.0, None
    right(model.grad(X3), np.full(3, 6.0))
