"""Smooth functions that are written with kinked steps, at the points where those steps switch."""

import math

import numpy as np
import pytest
from rightness import right
from scipy.special import expit

import vjpgen
from vjpgen.generated import leaky_relu, relu

X = np.array([-1.0, 0.0, 2.0, 1.0, -0.0])
V = np.array([1.0, 2.0, -3.0, 0.5, 1.5])


def sigmoid(x):
    return np.where(
        x >= 0, 1 / (1 + np.exp(-np.abs(x))), np.exp(-np.abs(x)) / (1 + np.exp(-np.abs(x)))
    )


def sigmoid_in_statements(x):
    e = np.exp(-abs(x))
    top = np.where(np.less(x, 0), e, 1.0)
    return top / (1 + e)


def sigmoid_of_number(x):
    e = math.exp(-abs(x))
    if x >= 0:
        return 1 / (1 + e)
    return e / (1 + e)


def sigmoid_in_a_loop(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = sigmoid_of_number(x[i])
    return out


def three_ways(x):
    out = []
    for item in x:
        if item > 0:
            y = np.sin(item)
        elif item < 0:
            y = -np.sin(-item)
        else:
            y = 0.0
        out.append(y)
    return np.array(out)


def by_masks(x):
    out = np.zeros_like(x)
    out[x > 0] = np.expm1(x[x > 0])
    out[x < 0] = np.exp(x[x < 0]) - 1
    return out


def tanh_by_sign(x):
    e = np.exp(-2 * np.abs(x))
    return np.sign(x) * (1 - e) / (1 + e)


def one_sign(x):
    s = np.sign(x)
    return s * np.tanh(s * x)


def zipped(x):
    out = []
    for item, e in zip(x, np.exp(-np.abs(x)), strict=True):
        out.append(1 / (1 + e) if item >= 0 else e / (1 + e))
    return np.array(out)


def through_a_list(x):
    sizes = [np.tanh(size) for size in np.abs(x)]
    return np.sign(x) * np.array(sizes)


def halves(x):
    return np.where(x > 0, x, 0) + np.where(x < 0, x, 0)


# Each with the same function, written without kinks.
SMOOTH = {
    "sigmoid": (sigmoid, expit),
    "statements": (sigmoid_in_statements, expit),
    "loop": (sigmoid_in_a_loop, expit),
    "three ways": (three_ways, np.sin),
    "assignment by masks": (by_masks, np.expm1),
    "tanh": (tanh_by_sign, np.tanh),
    "one sign": (one_sign, np.tanh),
    "halves": (halves, np.positive),
    "through a list": (through_a_list, np.tanh),
    "zipped": (zipped, expit),
    "shortcut": (lambda x: np.where(x == 0, 0, np.sin(x)), np.sin),
    "stacked": (lambda x: np.stack([x * (x > 0), x * (x < 0)]).sum(axis=0), np.positive),
    "copysign": (lambda x: np.copysign(np.tanh(np.abs(x)), x), np.tanh),
    "modules": (lambda x: relu.forward(x) - relu.forward(-x), np.positive),
    "masks": (lambda x: x * (x > 0) + (x < 0).astype(float) * x, np.positive),
    "shifted": (lambda x: np.where(x > 1, 1, -1) * np.abs(2 - 2 * x), lambda x: 2 * x - 2),
    "clipped": (
        lambda x: np.clip(x, -1, 1) + np.sign(x) * np.where(abs(x) > 1, abs(x) - 1, 0),
        np.positive,
    ),
    "one in another": (
        lambda x: np.sign(sigmoid(x) - 0.5) * abs(sigmoid(x) - 0.5),
        lambda x: expit(x) - 0.5,
    ),
}


def slopes(f, x, step=1e-5):
    return (f(x + step) - f(x - step)) / (2 * step)


@pytest.mark.parametrize("name", SMOOTH)
def test_gradient(name):
    written, plain = SMOOTH[name]
    right(vjpgen.compile(written).backward(V, X), V * slopes(plain, X))


def symlog(x):
    return np.sign(x) * np.log1p(np.abs(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vjp_and_jvp_keep_the_value_and_its_dtype(dtype):
    x, v, model = X.astype(dtype), V.astype(dtype), vjpgen.compile(symlog)
    (out, pullback), (also, tangent) = model.vjp(x), model.jvp(v, x)
    for value in (model(x), out, also):
        assert value.tobytes() == symlog(x).tobytes()
    right((pullback(v), tangent), (V / (1 + abs(X)),) * 2)


def huber(x):
    inner = np.minimum(np.abs(x), 1)
    return np.where(np.abs(x) < 1, inner**2 / 2, np.abs(x) - inner / 2)


@pytest.mark.parametrize(
    "f",
    [
        huber,
        lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
        lambda x: relu.forward(x) + np.expm1(-relu.forward(-x)),
    ],
)
def test_joints_with_one_derivative(f):
    right(vjpgen.compile(f).backward(V, X), V * slopes(f, X, 1e-7))


def test_a_threshold_that_is_differentiated():
    def f(x, t):
        return np.sum(np.where(x > t, 1, -1) * np.abs(x / t - 1))

    dx, dt = vjpgen.compile(f, wrt=("x", "t")).grad(X, 2.0)
    right((dx, dt), (np.full(5, 0.5), -X.sum() / 4))


def test_a_term_that_is_skipped_at_zero_keeps_its_slope():
    def f(w, y):
        total = 0.0
        for i in range(len(w)):
            if w[i] == 0:
                continue
            total += w[i] * y[i]
        return total

    right(vjpgen.compile(f).grad(X, V), V)


def entropy_term(x):
    return 0.0 if x[0] == 0 else x[1] * math.log(x[0])


def inverse_or_nothing(x):
    return 0.0 if x[0] == 0 else np.sum(np.linalg.inv(np.diag(x)))


def log_of_size(x):
    if x[0] > 0:
        return x[0] * math.log(x[0])
    return x[0] * math.log(-x[0]) if x[0] < 0 else 0.0


@pytest.mark.parametrize(
    "f", [entropy_term, inverse_or_nothing, log_of_size, lambda x: np.sum(np.log(x[x != 0]) * 0)]
)
@pytest.mark.filterwarnings("error")
def test_a_guarded_side_does_not_fail_at_the_point(f):
    right(vjpgen.compile(f).grad(np.array([0.0, 2.0])), [0.0, 0.0])


def test_smooth_only_for_some_values_of_an_argument():
    def f(x, a):
        return np.sum(relu.forward(x) - a * relu.forward(-x))

    right(vjpgen.compile(f).grad(np.zeros(2), np.array([1.0, 2.0])), [1.0, 0.0])


def test_cross_entropy_in_separate_sums():
    def f(w, A, y):
        z = A @ w
        return np.sum(z[z > 0]) - y @ z + len(y) * np.mean(np.log1p(np.exp(-np.abs(z))))

    A, y, w = np.sin(np.arange(15.0)).reshape(5, 3), np.array([0, 1, 1, 0, 1.0]), np.zeros(3)
    right(vjpgen.compile(f).grad(w, A, y), A.T @ (0.5 - y))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.exp(-np.abs(x)) * np.abs(x),
        lambda x: np.where(np.abs(x) <= 1, x**2 / 2, np.abs(x) - 0.5),
        lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
        lambda x: relu.forward(x) - 2 * relu.forward(-x),
    ],
)
def test_no_test_is_written_where_the_chain_rule_will_do(f):
    assert "if ties" not in vjpgen.compile(f).source
    assert "if ties" in vjpgen.compile(symlog).source


def test_a_smooth_run_beside_a_penalty():
    def f(x):
        return np.sum(sigmoid(x) + 0.1 * np.abs(x))

    right(vjpgen.compile(f).grad(X), expit(X) * expit(-X) + 0.1 * np.sign(X))


@pytest.mark.parametrize(
    ("f", "at_zero"),
    [
        (lambda x: relu.forward(x) - 2 * relu.forward(-x), 0.0),
        (lambda x: np.where(x >= 0, 3 * x, np.abs(x)), 3.0),
        (lambda x: np.maximum(x, 0) + leaky_relu.forward(x, 0.25), 0.75),
        (lambda x: np.sign(x) * (1 + np.abs(x)), 0.0),
        (lambda x: np.sign(x) * np.sqrt(np.abs(x)), 0.0),
        (lambda x: relu.forward(x)[0] - np.where(x > 0, x, 0)[1] + 0 * x, 0.0),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_true_kink_keeps_the_convention_of_each_step(f, at_zero):
    right(vjpgen.compile(f).backward(np.ones(2), np.zeros(2)), [at_zero] * 2)
