"""A compiled function's derivatives, called inside another function that is compiled.

Python can run the outer function as it is, which gives the values to take differences of.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import logsumexp
from trees import flat, random_like, slope

import vjpgen

RNG = np.random.default_rng(0)
X, T = RNG.uniform(0.2, 1, (4, 3)), np.linspace(0.1, 1, 5)
NET = {"W": RNG.normal(size=(3, 2)), "v": RNG.normal(size=2)}


def check(outer, point, *rest, second=False):
    model, direction = vjpgen.compile(outer), random_like(RNG, point)
    value, gradient = model.value_and_grad(point, *rest)
    expected = slope(lambda x: outer(x, *rest), point, direction)
    assert_allclose(value, outer(point, *rest), rtol=1e-12)
    assert_allclose(flat(gradient) @ flat(direction), expected, rtol=1e-7)
    if second:
        assert_allclose(model.jvp(direction, point, *rest)[1], expected, rtol=1e-7)
        curvature = slope(lambda x: model.grad(x, *rest), point, direction)
        assert_allclose(flat(model.hvp(direction, point, *rest)), curvature, rtol=1e-6, atol=1e-8)
    return model


def critic(x, net):
    return np.sum(logsumexp(np.tanh(x @ net["W"]) * net["v"], axis=1))


CRITIC = vjpgen.compile(critic)


def test_a_gradient_penalty():
    def penalised(net, x):
        slopes = np.linalg.norm(CRITIC.grad(x, net), axis=1)
        return CRITIC(x, net) + np.mean((slopes - 1) ** 2)

    model = check(penalised, NET, X, second=True)
    assert_allclose(flat(model._module["grad"](NET, X)), flat(model.grad(NET, X)))


def test_a_physics_informed_loss_nests_twice():
    def u(p, t):
        return np.tanh(t[:, None] * p[:2] + p[2:4]) @ p[4:]

    speed = vjpgen.compile(lambda p, t: np.sum(u(p, t)), "t")
    acceleration = vjpgen.compile(lambda p, t: np.sum(speed.grad(p, t)), "t")

    def residuals(p, t):
        return acceleration.grad(p, t) + 0.1 * speed.grad(p, t) + u(p, t)

    p = RNG.normal(size=6)
    check(lambda p, t: np.sum(residuals(p, t) ** 2), p, T)
    jacobian = vjpgen.compile(residuals).jacobian(p, T)
    assert_allclose(jacobian @ p, slope(lambda x: residuals(x, T), p, p), rtol=1e-7)


def recurrence(x, rate):
    first, *_ = x
    state, seen = np.zeros(3), [first]
    for i in range(len(x)):
        if x[i] > 0.5:
            state[[0, 0, 2]] = np.sin(state + rate * x[i])
        else:
            state[i % 3] += rate * x[i] ** 2
        seen.append(state @ state)
    return np.sum(np.concatenate([np.array(seen), state]) ** 2)


def test_through_loops_branches_lists_and_assignments():
    inner = vjpgen.compile(recurrence)
    check(lambda x: np.sum(inner.grad(x, x[0]) ** 2), T, second=True)


def test_the_inner_gradient_is_in_its_own_argument_alone():
    inner = vjpgen.compile(lambda x, y: x * y**2)
    assert vjpgen.compile(lambda x: x * inner.grad(x, x)).grad(2.0) == 12
    assert vjpgen.compile(lambda y: inner.grad(1, y)).grad(3.0) == 6


@pytest.mark.parametrize("rows", [2, 5])
def test_a_jacobian_by_rows_or_by_columns(rows):
    inner = vjpgen.compile(lambda p, t: p[0] * np.exp(-p[1] * t) + np.sin(p[2] * t))
    check(lambda t, p: np.sum(np.cos(inner.jacobian(p, t) @ X.T)), T[:rows], X[0])


def test_the_other_methods():
    inner = vjpgen.compile(
        lambda x, scale=2.0: (np.sum(np.sin(scale * x) * x[0]), x**2), has_aux=True
    )

    def outer(x):
        (value, squares), gradient = inner.value_and_grad(x, scale=x[1])
        _, pullback, _ = inner.vjp(x)
        products = inner.hvp(squares, x) + inner.hessp(x, gradient) + inner.backward(value, x)
        return np.trace(inner.hessian(x)[0]) + products @ pullback(x[2]) + inner.jvp(x, x)[1]

    check(outer, X[0])


@dataclass
class Line:
    slope: float
    offset: float


def test_a_step_of_training_on_a_dataclass():
    inner = vjpgen.compile(lambda line, t: np.sum((line.slope * t + line.offset) ** 4))

    def after_a_step(p):
        step = inner.grad(Line(p[0], p[1]), T)
        return inner(Line(p[0] - 0.01 * step.slope, p[1] - 0.01 * step.offset), T)

    check(after_a_step, X[0, :2])


def test_through_a_solver():
    inner = vjpgen.compile(lambda a: brentq(lambda x: x**3 + x - a, -5, 5, xtol=1e-15))
    check(lambda a: inner.grad(a) ** 2, 1.5)


def test_what_has_no_second_derivative_is_refused():
    cube = vjpgen.opaque(lambda x: x**3)
    cube.backward(lambda g, out, x: 3 * g * x**2)
    inner = vjpgen.compile(lambda x: np.sum(cube(x)))
    with pytest.raises(vjpgen.CompileError):
        vjpgen.compile(lambda x: np.sum(x * inner.grad(x))).grad(T)
    with pytest.raises(vjpgen.CompileError, match="call jacobian"):
        vjpgen.compile(lambda x: CRITIC.sparse_jacobian(x, NET).sum()).grad(X)
