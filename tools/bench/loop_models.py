"""Models with a Python loop, as people write them. Each is differentiated in its first argument."""

from collections.abc import Callable
from typing import Any

import numpy as np


def garch(theta: Any, returns: Any) -> Any:
    """The negative log-likelihood of GARCH(1, 1): numbers only."""
    omega, alpha, beta = theta
    variance = np.var(returns)
    nll = 0.0
    for t in range(1, len(returns)):
        variance = omega + alpha * returns[t - 1] ** 2 + beta * variance
        nll += 0.5 * (np.log(variance) + returns[t] ** 2 / variance)
    return nll


def lotka_volterra(state: Any, rates: Any) -> Any:
    hares, lynxes = state
    return np.array(
        [
            rates[0] * hares - rates[1] * hares * lynxes,
            rates[2] * hares * lynxes - rates[3] * lynxes,
        ]
    )


def runge_kutta(rates: Any, counts: Any, dt: float) -> Any:
    """The misfit of an integrated trajectory: a helper, on vectors of two."""
    state = counts[0]
    misfit = 0.0
    for t in range(1, len(counts)):
        k1 = lotka_volterra(state, rates)
        k2 = lotka_volterra(state + dt / 2 * k1, rates)
        k3 = lotka_volterra(state + dt / 2 * k2, rates)
        k4 = lotka_volterra(state + dt * k3, rates)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        misfit += np.sum((state - counts[t]) ** 2)
    return misfit


def hidden_markov(transition: Any, emissions: Any) -> Any:
    """The scaled forward algorithm: one small product in each trip."""
    belief = np.ones(len(transition)) / len(transition)
    log_likelihood = 0.0
    for emission in emissions:
        belief = (belief @ transition) * emission
        evidence = belief.sum()
        belief = belief / evidence
        log_likelihood += np.log(evidence)
    return -log_likelihood


def heat(diffusivity: Any, initial: Any, measured: Any, steps: int) -> Any:
    """Explicit diffusion on a grid: slices, and an update in place."""
    u = initial.copy()
    for _ in range(steps):
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += diffusivity * curvature
    return np.sum((u - measured) ** 2)


def kalman(A: Any, H: Any, Q: Any, R: Any, observations: Any) -> Any:
    """The negative log-likelihood of a linear filter: small solves and determinants."""
    mean, P = np.zeros(len(A)), np.eye(len(A))
    nll = 0.0
    for y in observations:
        mean, P = A @ mean, A @ P @ A.T + Q
        residual = y - H @ mean
        S = H @ P @ H.T + R
        gain = np.linalg.solve(S, H @ P).T
        mean, P = mean + gain @ residual, P - gain @ H @ P
        nll += 0.5 * (np.linalg.slogdet(S)[1] + residual @ np.linalg.solve(S, residual))
    return nll


def lennard_jones(atoms: Any) -> Any:
    """The energy of all pairs: nested loops that read rows."""
    energy = 0.0
    for i in range(len(atoms)):
        for j in range(i):
            gap = atoms[i] - atoms[j]
            attraction = 1 / np.sum(gap * gap) ** 3
            energy += 4 * (attraction**2 - attraction)
    return energy


def calls() -> dict[Callable[..., Any], tuple[Any, ...]]:
    """Each model, and its arguments."""
    rng = np.random.default_rng(0)
    normal, uniform = rng.standard_normal, rng.uniform
    grid = np.indices((5, 5, 4)).reshape(3, 100).T
    return {
        garch: (np.array([0.1, 0.1, 0.8]), normal(5000)),
        runge_kutta: (np.array([1.1, 0.4, 0.1, 0.4]), uniform(1, 5, (2000, 2)), 0.01),
        hidden_markov: (rng.dirichlet(np.ones(5), 5), uniform(0.1, 1, (2000, 5))),
        heat: (uniform(0.1, 0.2, (126, 126)), normal((128, 128)), np.zeros((128, 128)), 100),
        kalman: (0.9 * np.eye(4), normal((2, 4)), 0.1 * np.eye(4), np.eye(2), normal((500, 2))),
        lennard_jones: (1.2 * grid + 0.05 * normal((100, 3)),),
    }
