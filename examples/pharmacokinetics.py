"""Fits the ODE of a drug that is taken by mouth to blood samples, with standard errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import vjpgen

Array = NDArray[Any]
NAMES = "absorption, 1/h", "clearance, l/h", "volume, l"
TRUTH, DOSE, NOISE = np.array([1.2, 2.8, 32.0]), 320.0, 0.08  # the noise is relative
HOURS = np.array([0.25, 0.5, 1, 1.5, 2, 3.5, 5, 7, 9, 12, 18, 24])


def flows(t: float, amounts: Array, absorption: float, elimination: float) -> list[Any]:
    gut, blood = amounts
    return [-absorption * gut, absorption * gut - elimination * blood]


def concentrations(logs: Array, hours: Array) -> Any:
    """The parameters are fitted as logarithms, which keeps them positive."""
    absorption, clearance, volume = np.exp(logs)
    rates = absorption, clearance / volume
    solved = solve_ivp(flows, (0, hours[-1]), [DOSE, 0], t_eval=hours, args=rates, rtol=1e-6)
    return solved.y[1] / volume


def residuals(logs: Array, hours: Array, measured: Array) -> Any:
    return np.log(concentrations(logs, hours) / measured) / NOISE


def negative_log_likelihood(logs: Array, hours: Array, measured: Array) -> Any:
    return 0.5 * np.sum(residuals(logs, hours, measured) ** 2)


def samples() -> Any:
    errors = np.random.default_rng(0).normal(0, NOISE, len(HOURS))
    return concentrations(np.log(TRUTH), HOURS) * np.exp(errors)


def fit() -> tuple[Array, Array]:
    """The estimates, and their standard errors."""
    model, data = vjpgen.compile(residuals), (HOURS, samples())
    logs = least_squares(model, np.log([1, 2, 20]), model.jacobian, args=data, ftol=1e-6).x
    covariance = np.linalg.inv(vjpgen.compile(negative_log_likelihood).hessian(logs, *data))
    return np.exp(logs), np.exp(logs) * np.sqrt(covariance.diagonal())


if __name__ == "__main__":
    for name, truth, estimate, error in zip(NAMES, TRUTH, *fit(), strict=True):
        print(f"{name:16}{estimate:6.2f} ± {error:.2f}, from a true {truth}")
