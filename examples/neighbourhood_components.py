"""Neighbourhood components analysis: learn a projection in which neighbours share a label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_wine

import vjpgen

Array = NDArray[Any]


def expected_mistakes(flat: Array, X: Array, labels: Array) -> Any:
    """How many points pick a neighbour of another class, when nearer ones are likelier."""
    embedded = X @ flat.reshape(-1, X.shape[1]).T
    distances = cdist(embedded, embedded, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    picks = softmax(-distances, axis=1)
    return len(X) - np.sum(picks[labels[:, None] == labels])


def observations() -> tuple[Array, Array]:
    X, labels = load_wine(return_X_y=True)
    return (X - X.mean(0)) / X.std(0), labels


def fit() -> Any:
    X, labels = observations()
    model, start = vjpgen.compile(expected_mistakes), np.eye(2, X.shape[1]).ravel()
    return minimize(model.value_and_grad, start, (X, labels), "L-BFGS-B", jac=True)


if __name__ == "__main__":
    print(f"In two dimensions, {fit().fun:.1f} of 178 wines are expected to be mistaken.")
