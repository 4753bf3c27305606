"""Linear regression that outliers cannot drag, with the scale of the residuals fitted too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import vjpgen

Array = NDArray[Any]


def huber_objective(
    p: Array, X: Array, y: Array, epsilon: float = 1.35, alpha: float = 1e-4
) -> Any:
    w, intercept, sigma = p[:-2], p[-2], p[-1]
    residuals = y - X @ w - intercept
    outliers = np.abs(residuals) > epsilon * sigma
    loss = len(y) * sigma + alpha * np.dot(w, w)
    loss += np.sum(residuals[~outliers] ** 2) / sigma
    loss += np.sum(2 * epsilon * np.abs(residuals[outliers]) - sigma * epsilon**2)
    return loss


def observations() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    y = X @ [2.0, -1.0, 0.5] + 3 + 0.1 * rng.standard_normal(200)
    y[:20] += 30
    return X, y


def fit() -> Any:
    model, start = vjpgen.compile(huber_objective), np.array([0.0, 0.0, 0.0, 0.0, 1.0])
    bounds = [(-np.inf, np.inf)] * 4 + [(1e-9, np.inf)]
    return minimize(
        model.value_and_grad, start, observations(), "L-BFGS-B", jac=True, bounds=bounds
    )


if __name__ == "__main__":
    print(f"The weights, the intercept and the scale are {fit().x.round(3)}")
