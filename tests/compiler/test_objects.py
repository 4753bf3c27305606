"""Models as objects: methods, properties, inheritance, attributes and dataclasses."""

import copy
import dataclasses
import functools
import pickle
import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
from rightness import WEIGHTS, X3, original, right

import vjpgen


class Base:
    rate = 0.5

    def __init__(self, data):
        self.data, self.__calls = data, 0
        self.history, self.buffer = [], np.zeros(3)

    @property
    def centred(self):
        return self.data - self.data.mean(0)

    @functools.cached_property
    def gram(self):
        return self.data.T @ self.data

    @staticmethod
    def link(z):
        return np.tanh(z)

    @classmethod
    def of(cls, x):
        return cls(np.outer(x, x))

    def predict(self, w):
        self.__calls += 1
        return self.link(self.rate * self.centred @ w)

    def __call__(self, w):
        return np.sum(self.predict(w) ** 2)


class Ridge(Base):
    def __init__(self, data, strength=0.1):
        super().__init__(data)
        self.strength = strength

    @property
    def scaled(self):
        return self._scaled

    @scaled.setter
    def scaled(self, value):
        self._scaled = self.strength * value

    def __call__(self, w):
        self.scaled = w
        return super().__call__(w) + self.scaled @ self.gram @ w

    def stepping(self, w):
        self.state = w
        for row in self.data:
            self.state = np.sin(self.state * row)
            if self.state[0] > 0:
                self.extra = self.state[1]
        self.buffer[:] = self.state
        self.buffer *= w
        self.history.append(w[0])
        return np.sum(self.buffer) * getattr(self, "extra", 2.0) + self.history[-1]

    def through_a_property(self, w):
        self.data = np.outer(w, w)
        return np.sum(self.centred**2)


class Dual:
    __slots__ = ("a", "b")

    def __init__(self, a, b):
        self.a, self.b = a, b

    def __mul__(self, other):
        if not isinstance(other, Dual):
            return Dual(self.a * other, self.b * other)
        return Dual(self.a * other.a, self.a * other.b + self.b * other.a)

    __rmul__ = __mul__

    def __neg__(self):
        return -1 * self

    def __getitem__(self, place):
        return (self.a, self.b)[place]

    def __iter__(self):
        yield self.a
        yield self.b


@dataclasses.dataclass(frozen=True)
class Layer:
    w: np.ndarray
    b: float = 0.25
    act: str = "tanh"

    def __call__(self, h):
        return {"tanh": np.tanh, "sin": np.sin}[self.act](self.w @ h + self.b)


@dataclasses.dataclass
class Net:
    layers: list
    scale: float = 1.0

    def __post_init__(self):
        if self.scale <= 0:
            raise ValueError("the scale must be positive")

    @property
    def variance(self):
        return self.scale**2


class Point(NamedTuple):
    x: float
    y: float

    def norm(self):
        return np.hypot(self.x, self.y)


def net_loss(net, h):
    for layer in net.layers:
        h = layer(h)
    return -np.sum(h) * net.variance


def made_inside(x):
    model = Ridge.of(x)
    twin = copy.copy(model)
    twin.strength = x[0]
    return model(x) + twin(x) + Point(x[0], y=x[1])._replace(x=x[2]).norm()


def operators_and_paths(x):
    total = Dual(x[0], x[1])
    for value in x:
        total = total * Dual(value, 1.0) if value > 1.5 else -total * value
    a, b = total
    return a * b + total[1]


def dataclasses_inside(x):
    layer = Layer(np.outer(x, x) / 9)
    return net_loss(Net([layer, dataclasses.replace(layer, b=x[0], act="sin")], x[1]), x)


@pytest.mark.parametrize("function", [made_inside, operators_and_paths, dataclasses_inside])
def test_objects_that_are_made_inside(function):
    right(vjpgen.compile(function).value_and_grad(X3), original(function, X3))


@pytest.mark.parametrize("name", ["__call__", "stepping", "through_a_property"])
def test_a_method_sees_its_own_assignments_and_leaves_the_object_alone(name):
    model = Ridge(WEIGHTS)
    compiled = vjpgen.compile(model if name == "__call__" else getattr(model, name))
    for x in (X3 / 4, -X3 / 4):
        expected = original(lambda x: getattr(Ridge(WEIGHTS), name)(x), x)
        right(compiled.value_and_grad(x), expected)
    assert model.data is WEIGHTS
    assert not (model.history or model.buffer.any() or hasattr(model, "state"))


def test_a_bound_method_follows_its_data_and_copies_none():
    class Model:
        data = np.ones((20_000, 50))

        def loglike(self, w):
            return -np.sum((self.data @ w) ** 2)

    model, w = Model(), np.ones(50)
    vjpgen.compile(model.loglike).grad(w)  # which imports all that it needs
    tracemalloc.start()
    compiled = vjpgen.compile(model.loglike)
    compiled.grad(w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.data.nbytes / 4
    model.data = WEIGHTS
    right(compiled.value_and_grad(X3), original(model.loglike, X3))


def test_a_dataclass_gets_a_dataclass_of_gradients():
    def of(flat):
        layers = [Layer(flat[:9].reshape(3, 3), flat[9]), Layer(WEIGHTS, flat[10], "sin")]
        return Net(layers, flat[11])

    flat = np.linspace(-0.4, 0.7, 12)
    value, expected = original(lambda flat: net_loss(of(flat), X3), flat)
    model = vjpgen.compile(net_loss)
    for copied in (model, None):
        got, gradient = (copied or pickle.loads(pickle.dumps(model))).value_and_grad(of(flat), X3)
        first, second = gradient.layers
        assert (type(gradient), type(first), second.act) == (Net, Layer, None)
        right((got, np.r_[first.w.ravel(), first.b, second.b, gradient.scale]), (value, expected))
    right(model.jvp(gradient, of(flat), X3)[1], expected @ expected + np.sum(second.w**2))


def test_objects_and_functions_may_be_arguments():
    model = vjpgen.compile(lambda x, inner, point: inner(x) * point.norm())
    for inner in (Base(WEIGHTS), np.linalg.norm):
        expected = original(lambda x, inner=inner: 5 * inner(x), X3)
        right(model.value_and_grad(X3, inner, Point(3.0, 4.0)), expected)


def test_an_object_that_is_one_of_two_takes_no_assignment():
    def either(x):
        first, second = Dual(x[0], x[1]), Dual(x[1], x[2])
        chosen = first if x[0] > 0 else second
        chosen.a = x[2]
        return first.a

    with pytest.raises(vjpgen.CompileError, match="one of several"):
        vjpgen.compile(either).grad(X3)
