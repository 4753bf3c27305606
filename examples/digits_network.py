"""Train a two-layer network on scikit-learn's handwritten digits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import vjpgen

Array = NDArray[Any]
Parameters = dict[str, Array]


def scores(params: Parameters, images: Array) -> Any:
    hidden = np.maximum(images @ params["W1"] + params["b1"], 0)
    return hidden @ params["W2"] + params["b2"]


def loss(params: Parameters, images: Array, labels: Array) -> Any:
    log_probabilities = log_softmax(scores(params, images), axis=1)
    return -np.mean(log_probabilities[np.arange(len(labels)), labels])


def initial_parameters(rng: np.random.Generator, width: int = 64) -> Parameters:
    return {
        "W1": rng.standard_normal((64, width)) * np.sqrt(2 / 64),
        "b1": np.zeros(width),
        "W2": rng.standard_normal((width, 10)) * np.sqrt(1 / width),
        "b2": np.zeros(10),
    }


def train(epochs: int = 40, rate: float = 0.2) -> float:
    """Return the accuracy on a quarter of the images, which training never sees."""
    images, labels = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(images / 16, labels, random_state=0)
    model, rng = vjpgen.compile(loss), np.random.default_rng(0)
    params = initial_parameters(rng)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(X)), len(X) // 32):
            for name, gradient in model.grad(params, X[batch], y[batch]).items():
                params[name] -= rate * gradient
    return float(np.mean(scores(params, X_test).argmax(axis=1) == y_test))


if __name__ == "__main__":
    print(f"Test accuracy: {train():.1%}")
