"""SciPy's solvers in compiled functions, against differences of the functions themselves."""

import pickle
import re

import numpy as np
import pytest
from commands import python
from commands import vjpgen as command
from compiled_checks import assert_passes_ruff
from programs import load
from scipy import optimize

import vjpgen

HEAD = """
import math
import numpy as np
from scipy.integrate import odeint, quad, solve_ivp
from scipy.optimize import *
T = np.linspace(0.2, 2, 5)
TIGHT = dict(rtol=1e-9, atol=1e-11)
def cubic(x, a, b): return x**3 + a * x - b
def system(x, p): return [x[0] ** 3 + p[0] * x[1] - 1, math.exp(x[1]) - p[1] * x[0] - p[2]]
def bowl(x, p): return np.sum(np.cosh(x - p[:2])) + p[2] * x[0] * x[1] / 4
def prey(t, y, a, b):
    u, v = y
    return [a * u - u * v, u * v - b * v]
def chain(y, t, p):
    rate = np.zeros(2)
    rate[0] = -100 * p[0] * (y[0] - np.cos(t))
    rate[1] = y[0] - p[1] * y[1] ** 2
    return rate
def low(t, y, *args): return y[0] - 0.5
def ground(t, y): return y[0] - 0.5
ground.terminal = True
"""
P = np.array([0.7, 1.3, 0.9])

# Each is the body of a function of p.
CALLS = {
    "brentq": "brentq(cubic, 0, 5 * p[2], args=(p[0], p[1])) ** 2",
    "bisect": "x, r = bisect(lambda x: math.exp(x) - p @ p, -3, 3, full_output=True); x * r.root",
    "newton": "newton(lambda x: x - p[0] * np.sin(x) - p[1] * T, T, tol=1e-13) @ T",
    "root_scalar": "root_scalar(cubic, tuple(p[:2]), x0=1.0, fprime=lambda x,a,b: 3*x*x+a).root",
    "fsolve": "x, y = fsolve(system, [1, 1], args=p, xtol=1e-12); x * y",
    "root": "s = root(system, p[:2], args=(p,), tol=1e-12); assert s.success; s.x[0] * s['x'][1]",
    "fixed_point": "fixed_point(lambda x: np.cos(x[::-1] * p[:2]), np.ones(2), xtol=1e-13) @ p[1:]",
    "minimize": "s = minimize(bowl, [0, 0], p, 'Nelder-Mead', tol=1e-14); s.x[0] + s.fun",
    "least_squares": (
        "s = least_squares(lambda x: x[0] * np.exp(-x[1] * T) - p[0] / (p[1] + T), [1, 1], "
        "'3-point', (0, 9), loss='soft_l1', f_scale=p[2] / 50, xtol=1e-15, ftol=1e-15, gtol=1e-15)"
        "; s.x[1] + s.cost + s.fun[0]"
    ),
    "quad": "quad(lambda x: np.exp(-p[0] * x * x), -p[1], p[2] ** 2)[0]",
    "quad to infinity": "value, _ = quad(lambda x, a: x**a * math.exp(-x), 0, np.inf, p[0]); value",
    "nested": "brentq(lambda b: quad(lambda x: np.cosh(p[0] * x), 0, b)[0] - p[1], 0, 4)",
    "solve_ivp": "solve_ivp(prey, (0, 2), [p[2], 1], t_eval=T, args=p[:2], **TIGHT).y[0] @ T",
    "moving ends": (
        "s = solve_ivp(lambda t, y: np.sin(t * y) * p[0], (p[2], 2 * p[1]), [1], **TIGHT)"
        "; s.y[0, -1] * s.t[-1]"
    ),
    "dense output": (
        "s = solve_ivp(prey, [0, 3], p[1:], 'DOP853', args=(p[0], 1), dense_output=True, "
        "events=low, **TIGHT); s.sol(p[1])[0] + s.sol(T)[1, 2]"
    ),
    "odeint": "np.sum(odeint(chain, [1, p[2]], T * p[2], (p,), rtol=1e-10, atol=1e-11) ** 2)",
    "dosing": (
        "y = np.zeros(1)\n    for dose in p:\n        y = solve_ivp(lambda t, y: (t < 0.5) * dose"
        " - p[0] * y, (0, 1), y + dose, 'LSODA', **TIGHT).y[:, -1]\n    pass; y[0]"
    ),
}
SECOND = ("brentq", "fsolve", "quad", "moving ends")


def source_of(body):
    first, _, last = body.rpartition("; ")
    return f"{HEAD}def function(p):\n    {first or 'pass'}\n    return {last}\n"


def differences(function, step):
    def central(h):
        return np.array([function(P + x) - function(P - x) for x in h * np.eye(3)]) / (2 * h)

    return (4 * central(step / 2) - central(step)) / 3


@pytest.mark.parametrize("name", CALLS)
def test_scipy_gives_the_answer_and_differences_the_derivatives(name, tmp_path):
    function = load(source_of(CALLS[name]), tmp_path).function
    model, direction = vjpgen.compile(function), np.array([0.3, -1.0, 0.5])
    value, gradient = model.value_and_grad(P)
    assert value == pytest.approx(function(P), rel=1e-14)
    np.testing.assert_allclose(gradient, differences(function, 0.01), rtol=2e-5, atol=1e-5)
    assert model.jvp(direction, P)[1] == pytest.approx(gradient @ direction, rel=1e-6)
    if name in SECOND:
        expected = differences(model.grad, 0.01) @ direction
        np.testing.assert_allclose(model.hvp(direction, P), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("method", ["RK45", "Radau", "BDF"])
def test_a_gradient_is_accurate_where_the_solution_stands_still(method):
    from scipy.integrate import solve_ivp

    def end(a):
        def rate(t, y):
            return a * np.cos(9 * t) - y

        return solve_ivp(rate, (0, 2), [0.0], method, rtol=1e-6, atol=1e-9).y[0, -1]

    model, expected = vjpgen.compile(end), (np.cos(18) + 9 * np.sin(18) - np.exp(-2)) / 82
    assert model.grad(0.0) == pytest.approx(expected, rel=1e-6)
    assert model.jvp(1e-12, 0.0)[1] == pytest.approx(1e-12 * expected, rel=1e-5, abs=0)


FAILURES = {
    "fsolve(lambda x: x**2 + p[0], 1.0)[0]": "fsolve did not converge",
    "brentq(cubic, 0, 9, (p[0], 1), maxiter=2, disp=False)": "brentq did not converge",
    "minimize(bowl, [5, 5], (p,), options={'maxiter': 1}).x[0]": "minimize did not converge",
    "bisect(lambda x: (x - 1) ** 3 + p[0] - 0.7, 0, 2.3)": "singular",
    "root(lambda x: (x[0] + x[1] - p[0]) * T[:2], [0, 0], method='lm').x[0]": "singular",
    "minimize(bowl, [0, 0], (p,), bounds=[(None, 0.1), (None, None)]).x[1]": "bound is active",
    "least_squares(lambda x: x - p, np.zeros(3), bounds=(-1, 1)).x[0]": "bound is active",
    "quad(lambda x: p[0] / x, 0, 1)[0]": "quad did not converge",
    "quad(lambda x: p[1] * (x < p[0]), 0, 1)[0]": "jumps at 0.7,",
    "solve_ivp(lambda t, y: p[0] * y**2, (0, 2), [1], t_eval=T).y[0] @ T": "did not converge",
    "odeint(chain, [1, 1], T, (p,), mxstep=3)[-1, 0]": "odeint did not converge",
    "solve_ivp(lambda t, y: -p[0] * y, (0, 2), [1], events=ground).y[0, -1]": "an event ended it",
    "e = lambda t, y: t - 1; e.terminal = True; "
    "solve_ivp(lambda t, y: y, (0, 2), p, events=[e]).y[0, -1]": "an event ended it",
    "solve_ivp(lambda t, y: -p[0] * y, (0, 2), [1], events=low).t_events[0][0]": "not modelled",
    "solve_ivp(lambda t, y: (t > p[0]) - p[1] * y, (0, 2), [1]).y[0, -1]": "jumps at 0.7,",
    "minimize(bowl, [0, 0], (p,)).hess_inv[0, 0]": "`.hess_inv` of a solver's result",
    "seen = []; brentq(lambda x: seen.append(x) or x - p[0], 0, 1)": "lives outside it",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("body", FAILURES)
def test_what_has_no_gradient_is_an_error_that_says_why(body, tmp_path):
    function = load(source_of(body), tmp_path).function
    with pytest.raises((RuntimeError, ValueError), match=re.escape(FAILURES[body])):
        vjpgen.compile(function).grad(P)


def test_a_written_file_and_a_pickle_hold_the_callbacks(tmp_path):
    source = source_of(f"{CALLS['solve_ivp']} + {CALLS['brentq']} + {CALLS['quad']}")
    (tmp_path / "model.py").write_text(source)
    written = tmp_path / "written.py"
    done = command("compile", f"{tmp_path}/model.py:function", "-o", written, "--only", "grad")
    assert done.exit_code == 0, done.output
    assert_passes_ruff(written.read_text())
    code = f"import sys, written; print(*written.grad(written.np.array({P.tolist()})))"
    printed = python("-c", f"{code}; assert 'vjpgen' not in sys.modules", cwd=tmp_path)
    model = pickle.loads(pickle.dumps(vjpgen.compile(load(source, tmp_path).function)))
    np.testing.assert_allclose([*map(float, printed.split())], model.grad(P), rtol=1e-9)
    assert model.jvp(P, P)[1] == pytest.approx(model.grad(P) @ P, rel=1e-6)


def test_a_callback_may_call_what_the_compiler_imitates():
    def root(a):
        return optimize.brentq(lambda x: np.trapezoid(np.array([a, x, x]) ** 2) - 2, 0, 5)

    assert vjpgen.compile(root).grad(1.0) == pytest.approx(-1 / 3)
