"""Smooth functions whose kinks cancel through a product, across a loop, or by their arguments."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vjpgen
from vjpgen.generated import relu

W = np.array([[1.0, 2.0], [3.0, -1.0]])
BOTH, A = np.hstack([W, -W]), np.array([1.0, 2.0, -1.0, -2.0])
SIGNS, ZERO, V = np.array([1.0, -1.0]), np.zeros(2), np.array([0.3, -0.7])
SLOPE = W @ A[:2]


def ramp(x):
    return np.where(x > 0, x, 0)


def layer(x):
    return ramp(x @ BOTH) @ A


def by_assignment(x):
    z = x @ BOTH
    z[z < 0] = 0
    return z @ A


def over_signs(x):
    total = 0.0
    for s in SIGNS:
        total += s * ramp(s * x @ SLOPE)
    return total


def by_branches(x):
    total = 0.0
    for s in SIGNS:
        for i in range(2):
            if s * x[i] > 0:
                total += SLOPE[i] * x[i]
    return total


def by_arguments(x, a=0.0, *, b=0.0):
    return (ramp(x - a) - ramp(b - x)) @ SLOPE


def side_by_side(x):
    up, down = x, -x
    for _ in range(len(x)):
        up, down = np.maximum(up, 0), np.maximum(down, 0)
    return (up - down) @ SLOPE


# At 0, each has the slope of x @ SLOPE.
LINEAR = {
    "where": layer,
    "mask": lambda x: ((z := x @ BOTH) * (z > 0)) @ A,
    "module": lambda x: relu.forward(x @ BOTH) @ A,
    "option": lambda x: np.sum((z := x @ BOTH) * A, where=z > 0),
    "select": lambda x: np.select([(z := x @ BOTH) > 0], [z], 0) @ A,
    "indices": lambda x: (z := x @ BOTH)[(i := np.nonzero(z > 0)[0])] @ A[i],
    "threshold": lambda x, a=0.0: np.abs(x - a) * np.sign(x) @ SLOPE,
    "step": lambda x: np.heaviside(z := x @ BOTH, 0) * z @ A,
    "pieces": lambda x: np.piecewise(z := x @ BOTH, [z > 0], [lambda t: t, 0]) @ A,
    "assignment": by_assignment,
    "two layers": lambda x: np.maximum(np.maximum(x @ BOTH, 0) @ np.eye(4), 0) @ A,
    "loop": over_signs,
    "branches": by_branches,
    "later trips": side_by_side,
    "knots": lambda x: np.interp(x @ BOTH, [-9, 0, 9], [0, 0, 9]) @ A,
    "sign": lambda x: np.sign(x @ W) * np.abs(W.T @ x) @ A[:2],
    "arguments": by_arguments,
    "ranks": lambda x: (y := x * SLOPE)[np.argmax(y)] + y[y.argmin()],
}


@pytest.mark.parametrize("name", LINEAR)
def test_the_slope_is_the_true_one(name):
    f = LINEAR[name]
    assert_allclose([f(V), f(-V)], [V @ SLOPE, -V @ SLOPE])
    model = vjpgen.compile(f)
    assert_allclose(model.grad(ZERO), SLOPE)
    assert_allclose(model.jvp(V, ZERO), (0, V @ SLOPE))


def test_every_method():
    model, x = vjpgen.compile(lambda x: (np.sin(layer(x) + 1), 3), has_aux=True), ZERO.copy()
    slope, curvature = np.cos(1) * SLOPE, -np.sin(1) * np.outer(SLOPE, SLOPE)
    _, pullback, _ = model.vjp(x)
    x += 1
    assert_allclose(pullback(2.0), 2 * slope, 1e-12)
    assert_allclose(model.backward(2.0, ZERO), 2 * slope, 1e-12)
    assert_allclose(model.value_and_grad(ZERO)[1], slope, 1e-12)
    for method in (model.grad, model.jacobian):
        assert_allclose(method(ZERO)[0], slope, 1e-12)
    assert_allclose(model.hessian(ZERO)[0], curvature, 1e-12)
    assert_allclose(model.hessp(ZERO, V), curvature @ V, 1e-12)


def test_a_file():
    namespace = {}
    exec(vjpgen.compile(by_arguments).source, namespace)
    namespace["SLOPE"] = SLOPE
    assert_allclose(namespace["grad"](ZERO), SLOPE)


def test_an_argument_may_hide_the_name_of_the_forward():
    model = vjpgen.compile(lambda x, forward=1.0: layer(x * forward))
    assert_allclose(model.grad(ZERO), SLOPE)


def test_kernels():
    pytest.importorskip("numba")
    assert_allclose(vjpgen.compile(by_branches, target="numba").grad(ZERO), SLOPE)


@pytest.mark.parametrize("f", [layer, by_branches])
def test_a_sparse_jacobian(f):
    found = vjpgen.compile(lambda x: np.array([f(x), x[1]])).sparse_jacobian(ZERO)
    assert_allclose(found.toarray(), [SLOPE, [0, 1]])


@dataclass(frozen=True)
class Point:
    x: np.ndarray
    repeats: int


def test_inputs_of_every_form():
    model = vjpgen.compile(layer)
    for x in ([0, 0], np.zeros(2, int), ZERO.astype(np.float32)):
        assert_allclose(model.grad(x), SLOPE)
    assert model.grad(ZERO.astype(np.float32)).dtype == np.float32
    assert_allclose(vjpgen.compile(lambda p: layer(p["x"])).grad({"x": ZERO})["x"], SLOPE)
    in_record = vjpgen.compile(lambda p: sum(layer(p.x) for _ in range(p.repeats)))
    assert_allclose(in_record.grad(Point(ZERO, 3)).x, 3 * SLOPE)
    of_numbers = vjpgen.compile(lambda a, b: layer(np.array([a, b])), wrt=("b", "a"))
    assert_allclose(of_numbers.grad(0, 0.0), SLOPE[::-1])


@pytest.mark.parametrize(
    ("f", "x", "hessian"),
    [
        (lambda x: np.max(x) ** 2 + np.min(x) ** 2, np.ones(2), 2 * np.eye(2)),
        (lambda x: max(x) * min(x), np.ones(2), 1 - np.eye(2)),
        (lambda x: np.sort(x)[0] ** 2 + x.max() ** 2, np.ones(2), 2 * np.eye(2)),
        (lambda x: np.sum(np.maximum(x @ BOTH, 0) ** 2), ZERO, 2 * W @ W.T),
        (lambda x: np.linalg.norm(2 * x) * np.hypot(x[0], x[1]), ZERO, 4 * np.eye(2)),
    ],
)
def test_curvature_at_a_tie(f, x, hessian):
    assert_allclose(vjpgen.compile(f).hvp(V, x), hessian @ V)


def log_determinant(v):
    factor = W * np.sqrt(v)
    return np.linalg.slogdet(factor @ factor.T + np.eye(2))[1]


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda v: np.trace((root := np.sqrt(v)[:, None]) @ root.T), [1, 1]),
        (lambda v: np.sum((W @ np.diag(np.sqrt(v))) ** 2), [10, 5]),
        (lambda v: np.einsum("i,i", np.sqrt(v), np.sqrt(v)), [1, 1]),
        (lambda v: np.linalg.norm(np.sqrt(v)), [8**-0.5] * 2),
        (log_determinant, np.diag(W.T @ np.linalg.solve((W * [0, 2]) @ W.T + np.eye(2), W))),
    ],
)
def test_a_root_of_zero_that_is_squared_by_a_product(f, slope):
    assert_allclose(vjpgen.compile(f).grad(np.array([0.0, 2.0])), slope, 1e-8)


def test_a_real_kink_keeps_the_conventions():
    assert_array_equal(vjpgen.compile(lambda x: np.sum(ramp(x @ BOTH))).grad(ZERO), 0)
    assert_array_equal(vjpgen.compile(by_arguments).grad(ZERO, 0.0, b=-1.0), 0)
    factor = vjpgen.compile(lambda v: np.sum(np.outer(np.sqrt(v), np.sqrt(v))))
    assert_allclose(factor.grad(np.array([0.0, 4.0])), [0, 1])  # the true slope is infinite


def test_a_kink_in_a_narrow_cone_keeps_them_too():
    first, second = np.array([[1.0, -1.0], [-1.2, 1.0]]), np.array([[-1.0], [-1.0]])

    def f(x):
        return np.sum(np.maximum(np.maximum(x @ first, 0) @ second + 0.1 * x[0], 0))

    assert f(np.ones(2)) > 0 == f(SIGNS) == f(-SIGNS)
    assert_allclose(vjpgen.compile(f).grad(ZERO), (first @ second[:, 0] / 2 + [0.1, 0]) / 2)


def only_on_the_axis(x):
    if x[1] != 0:
        raise RuntimeError("off the axis")
    return np.sum(ramp(x @ BOTH))


def test_the_points_beside_may_be_refused_or_lie_across_a_jump():
    assert_array_equal(vjpgen.compile(only_on_the_axis).grad(ZERO), 0)
    rows, x = np.array([[0.0, 0.0], [1.0, 2.0]]), np.array([0.0, 1.0])
    model = vjpgen.compile(lambda x: np.sum(ramp(rows @ x)) / np.count_nonzero(x))
    for found in (model.grad(x), model.backward(1.0, x), model.jacobian(x)):
        assert_array_equal(found, [1, 2])


def test_a_steep_entry_leaves_the_others_right():
    with np.errstate(divide="ignore"):
        found = vjpgen.compile(lambda x: layer(x[:2]) + np.cbrt(x[2])).grad(np.zeros(3))
    assert_allclose(found, [*SLOPE, np.inf])
    model = vjpgen.compile(lambda x: layer(x[:2]) + 500 * x[2] ** 2)
    assert_allclose(model.grad(np.float32([0, 0, 1])), [*SLOPE, 1000], 1e-4)


def test_a_unit_that_is_off_costs_no_second_run(monkeypatch):
    monkeypatch.delattr("vjpgen.support.kinks._true_entries")
    model = vjpgen.compile(lambda x: np.sum(np.abs(np.maximum(np.maximum(x @ W, 0) @ W, 0))))
    assert_allclose(model.grad(np.array([0.1, -1.0])), W[:, 1] * 3)


def newton(a):
    x = a
    while abs(x * x - a) > 1e-12:
        x = (x + a / x) / 2
    return x


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.maximum(x @ W, 0) @ V + np.sum(np.abs(x)),
        lambda x: np.sum(ramp(x)),
        lambda x: np.sum(np.where(abs(r := W @ x) < 1, r**2 / 2, abs(r) - 0.5)),
        lambda x: np.sum(W @ x / np.sqrt(x + 1)),
        newton,
    ],
)
def test_nothing_is_written_where_the_conventions_will_do(f):
    assert "at_kink" not in vjpgen.compile(f).source
