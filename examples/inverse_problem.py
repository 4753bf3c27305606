"""Recovers where a population grows fast from one late census, through 2,000 steps of a stencil."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import vjpgen

Array = NDArray[Any]


def census(growth: Array, steps: int) -> Array:
    """The population spreads and grows towards 1, for one unit of time. The edges wrap around."""
    u, dt = np.full(growth.shape, 0.1), 1 / steps
    spreading = 0.002 * len(u) ** 2 * dt
    for _ in range(steps):
        around = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
        u = u + spreading * (around - 4 * u) + dt * growth * u * (1 - u)
    return u


def misfit(flat: Array, counted: Array, steps: int) -> Any:
    return np.sum((census(flat.reshape(counted.shape), steps) - counted) ** 2)


def true_growth(size: int) -> Any:
    """A fertile ring, crossed by a barren strip."""
    y, x = np.mgrid[:size, :size] / size - 0.5
    return 2 + 1.5 * np.exp(-200 * (np.hypot(x, y) - 0.28) ** 2) - np.exp(-200 * (x - y / 2) ** 2)


def recover(size: int = 64, steps: int = 2000, iterations: int = 15) -> Any:
    model, data = vjpgen.compile(misfit), (census(true_growth(size), steps), steps)
    guess, options = np.full(size**2, 2.0), {"maxiter": iterations}
    found = minimize(model.value_and_grad, guess, data, "L-BFGS-B", True, options=options)  # type: ignore[call-overload]
    return found.x.reshape(size, size)


if __name__ == "__main__":
    truth = true_growth(64)
    before, after = (np.sqrt(np.mean((x - truth) ** 2)) for x in (2, recover()))
    print(f"The error of the growth rate falls from {before:.2f} to {after:.3f}")
