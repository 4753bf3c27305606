"""Initial value problems, and integrals, which are those whose rate does not read the state."""

from typing import Any

import numpy as np

from ..callbacks import answer, fixed, integral, vector
from ..solver_results import checked, report
from .table import Function, Verbatim, solves

_stepping, _quadrature = Verbatim("Stepping({})", "stepping"), Verbatim("Quadrature({})", "rule")
_is_inner = Verbatim("inner_steps({})", "is_inner")


def _rate(f: Function, vectorized: bool) -> Function:
    return lambda t, y: vector(f(t, y[:, None] if vectorized else y))


@solves("scipy.integrate.solve_ivp")
def _solve_ivp(
    solve: Function,
    name: str,
    f: Function,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    vectorized: bool = False,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    max_step: Any = None,
    **others: Any,
) -> Any:
    found = solve(0, None) if vectorized else solve(0, 1)
    stepping = _stepping(name, method, rtol, atol, max_step)
    start, end = t_span
    y0 = vector(y0) * 1.0

    def solution(states: Any, times: Any) -> Any:
        rows = np.reshape(answer(states, None), (y0.size, np.size(times))).T
        rows = integral(_rate(f, vectorized), rows, stepping, y0, start, times)
        return checked(rows, name, found).T

    def at(t: Any) -> Any:
        states = solution(answer(_dense(found, t), None), vector(t))
        return np.reshape(states, (y0.size, *np.shape(t)))

    t = answer(found.t, 1)
    if t_eval is None:  # the solver's own steps stay where they are
        t = np.where(_is_inner(t), t, np.where(np.arange(len(t)) == 0, start, end))
    else:
        t = vector(t_eval)[: len(t)]
    return report(found, t=t, y=solution(found.y, t), sol=at)


_dense = Verbatim("{}.sol({})", "states")


@solves("scipy.integrate.odeint")
def _odeint(
    solve: Function,
    name: str,
    f: Function,
    y0: Any,
    t: Any,
    full_output: bool = False,
    rtol: Any = None,
    atol: Any = None,
    hmax: Any = None,
    tfirst: bool = False,
    **others: Any,
) -> Any:
    states, details = solve(0, 1, full_output=True) if tfirst else solve(1, 0, full_output=True)
    rate, t = _rate(lambda t, y: f(t, y) if tfirst else f(y, t), False), vector(t)
    stepping = _stepping(name, "LSODA", rtol, atol, hmax)
    y = checked(
        integral(rate, answer(states, 2), stepping, vector(y0) * 1.0, t[0], t), name, details
    )
    return (y, details) if full_output else y


@solves("scipy.integrate.quad")
def _quad(
    solve: Function,
    name: str,
    f: Function,
    a: Any,
    b: Any,
    full_output: bool = False,
    epsabs: Any = 1.49e-8,
    epsrel: Any = 1.49e-8,
    limit: int = 50,
    points: Any = None,
    weight: Any = None,
    wvar: Any = None,
    **others: Any,
) -> Any:
    found, nothing = solve(0), np.zeros(1)
    rule = _quadrature(name, epsabs, epsrel, limit, points, weight, wvar)
    if weight is not None:
        refusal = "quad with a `weight` has no gradient in its limits, or in `wvar`"
        a, b = fixed((a, b, wvar), refusal)[:2]
    rows = np.reshape(answer(found[0], 0), (1, 1))
    value = integral(lambda t, y: vector(f(t)), rows, rule, nothing, a, vector(b))[0, 0]
    if full_output:
        return (value, *found[1:])
    return value, found[1]
