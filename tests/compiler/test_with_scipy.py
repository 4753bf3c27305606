"""The methods of a compiled function, handed to SciPy as they are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit, least_squares, minimize, root

import vjpgen

T = np.linspace(0, 4, 30)


def rosenbrock(x, scale):
    return np.sum(scale * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


VALLEY = vjpgen.compile(rosenbrock)


@pytest.mark.parametrize(
    ("method", "keyword", "name"),
    [
        ("trust-exact", "hess", "hessian"),
        ("trust-constr", "hess", "sparse_hessian"),
        ("trust-krylov", "hessp", "hessp"),
        ("Newton-CG", "hessp", "hessp"),
    ],
)
def test_minimize(method, keyword, name):
    second = {keyword: getattr(VALLEY, name)}
    found = minimize(VALLEY, np.full(5, 0.5), (10.0,), method, VALLEY.grad, tol=1e-7, **second)
    assert_allclose(found.x, 1, rtol=1e-5)


def decay(t, size, rate, floor):
    return size * np.exp(-rate * t) + floor


@pytest.mark.parametrize(("method", "name"), [("lm", "jacobian"), ("trf", "sparse_jacobian")])
def test_least_squares(method, name):
    model = vjpgen.compile(lambda p, t, *, y: decay(t, p[0], p[1], p[2]) - y)
    given = {"args": (T,), "kwargs": {"y": decay(T, 2, 1.5, 0.5)}}
    found = least_squares(model, [1, 1, 1], getattr(model, name), method=method, **given)
    assert_allclose(found.x, [2, 1.5, 0.5], rtol=1e-6)


def test_curve_fit_reads_the_signature():
    model, y = (
        vjpgen.compile(decay, ("size", "rate", "floor")),
        decay(T, 2, 1.5, 0.5) + np.sin(9 * T) / 50,
    )
    found = curve_fit(model, T, y, jac=lambda *args: np.stack(model.jacobian(*args), axis=-1))
    for ours, by_differences in zip(found, curve_fit(decay, T, y), strict=True):
        assert_allclose(ours, by_differences, rtol=1e-4)


def test_root():
    model = vjpgen.compile(lambda x, radius: [x[0] ** 2 + x[1] ** 2 - radius**2, x[0] - 2 * x[1]])
    found = root(model, [1, 1], (5**0.5,), jac=model.jacobian)
    assert found.njev > 0
    assert_allclose(found.x, [2, 1])


def van_der_pol(t, y, mu):
    position, speed = y
    return [speed, mu * (1 - position**2) * speed - position]


@pytest.mark.parametrize(("method", "name"), [("Radau", "jacobian"), ("BDF", "sparse_jacobian")])
def test_solve_ivp(method, name):
    model, given = vjpgen.compile(van_der_pol, "y"), {"args": (50.0,), "rtol": 1e-6, "atol": 1e-9}
    found = solve_ivp(model, (0, 5), [2, 0], method, jac=getattr(model, name), **given)
    assert found.njev > 0
    assert_allclose(found.y[:, -1], solve_ivp(van_der_pol, (0, 5), [2, 0], **given).y[:, -1], 1e-4)
