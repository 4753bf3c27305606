"""Fit a Gaussian process's hyperparameters by its marginal likelihood."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky
from scipy.optimize import minimize

import vjpgen

Array = NDArray[Any]


def negative_log_likelihood(theta: Array, X: Array, y: Array, kernel: str = "rbf") -> Any:
    """theta holds the logarithms of the variance, of each length scale, and of the noise."""
    variance, lengths, noise = np.exp(theta[0]), np.exp(theta[1:-1]), np.exp(theta[-1])
    scaled = X / lengths
    squared = np.sum((scaled[:, None, :] - scaled[None, :, :]) ** 2, axis=-1)
    if kernel == "rbf":
        K = variance * np.exp(-0.5 * squared)
    else:
        # Between equal rows this is the root of 0, where the chain rule usually gives NaN.
        r = np.sqrt(3 * squared)
        K = variance * (1 + r) * np.exp(-r)
    K[np.diag_indices_from(K)] += noise
    L = cholesky(K, lower=True)
    alpha = cho_solve((L, True), y)
    return 0.5 * y @ alpha + np.sum(np.log(np.diag(L))) + 0.5 * len(y) * np.log(2 * np.pi)


def observations() -> tuple[Array, Array]:
    """Some rows appear twice, and only the first two features matter."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (60, 3))
    X = np.vstack([X, X[:10]])
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + 0.1 * rng.standard_normal(len(X))


def fit(kernel: str) -> Any:
    model = vjpgen.compile(negative_log_likelihood)
    args, bounds = (*observations(), kernel), [(-8, 8)] * 5
    return minimize(model.value_and_grad, np.zeros(5), args, "L-BFGS-B", jac=True, bounds=bounds)


if __name__ == "__main__":
    for name in ("rbf", "matern"):
        print(f"{name}: variance, length scales and noise are {np.exp(fit(name).x).round(3)}")
