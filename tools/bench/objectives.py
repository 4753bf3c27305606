"""Whole functions, as a user of NumPy would write them, for `vjpgen.compile`."""

from typing import Any

import numpy as np
from scipy.special import log_softmax


def mlp(W1: Any, b1: Any, W2: Any, b2: Any, X: Any, targets: Any) -> Any:
    """Cross-entropy against one-hot targets."""
    hidden = np.maximum(X @ W1 + b1, 0)
    scores = hidden @ W2 + b2
    return -np.sum(targets * log_softmax(scores, axis=1)) / len(X)


def logistic(w: Any, X: Any, y: Any) -> Any:
    return np.mean(np.logaddexp(0, -y * (X @ w)))


def rosenbrock(x: Any) -> Any:
    """Only operators and methods, so every library runs this very function."""
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
