"""A small convolutional network on scikit-learn's digits, trained by its compiled gradient."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import vjpgen
from vjpgen.generated import conv2d, cross_entropy, linear, max_pool2d, relu


def scores(params: dict[str, Any], images: Any) -> Any:
    maps = conv2d.forward(images, params["filters"], params["offsets"], padding=1)
    pooled = max_pool2d.forward(relu.forward(maps), 2)
    return linear.forward(pooled.reshape(len(images), -1), params["weight"], params["bias"])


def loss(params: dict[str, Any], images: Any, labels: Any) -> Any:
    return cross_entropy.forward(scores(params, images), labels)


def train(epochs: int = 12, rate: float = 0.3) -> float:
    """The accuracy on the images that were held out."""
    rng, digits = np.random.default_rng(0), load_digits()
    images, labels = digits.images[:, None] / 16, digits.target
    held_out, training = np.split(rng.permutation(len(images)), [360])
    params = {
        "filters": rng.standard_normal((12, 1, 3, 3)) / 3,
        "offsets": np.zeros(12),
        "weight": rng.standard_normal((10, 12 * 4 * 4)) / 14,
        "bias": np.zeros(10),
    }
    model = vjpgen.compile(loss)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(training), 45):
            gradients = model.grad(params, images[batch], labels[batch])
            params = {name: x - rate * gradients[name] for name, x in params.items()}
    return float(np.mean(scores(params, images[held_out]).argmax(1) == labels[held_out]))


if __name__ == "__main__":
    print(f"Test accuracy: {train():.1%}")
