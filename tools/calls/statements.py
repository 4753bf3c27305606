"""Ops that NumPy and SciPy lack, stated in plain NumPy without a look at their rules.

A function here is the reference for the op of its name, at the calls that it can take.
"""

from typing import Any

import numpy as np
import scipy.special


def _reduced(losses: Any, reduction: str) -> Any:
    return losses if reduction == "none" else getattr(np, reduction)(losses)


def relu(x: Any) -> Any:
    return x * (x > 0)


def leaky_relu(x: Any, negative_slope: float = 0.01) -> Any:
    return np.maximum(0, x) + negative_slope * np.minimum(0, x)


def elu(x: Any, alpha: float = 1.0) -> Any:
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def selu(x: Any) -> Any:
    return 1.0507009873554804934193349852946 * elu(x, 1.6732632423543772848170429916717)


def mish(x: Any) -> Any:
    return x * np.tanh(softplus(x))


def sigmoid(x: Any) -> Any:
    return (1 + np.tanh(x / 2)) / 2


def logsigmoid(x: Any) -> Any:
    return np.log(sigmoid(x))


def softplus(x: Any, beta: float = 1.0, threshold: float = 20.0) -> Any:
    return np.where(x * beta > threshold, x, np.log(1 + np.exp(beta * x)) / beta)


def silu(x: Any) -> Any:
    return x * sigmoid(x)


def gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + scipy.special.erf(x / 2**0.5))


def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    product = np.tensordot(x, weight, (-1, -1))
    return product if bias is None else product + bias


def layer_norm(
    x: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Any:
    axes = tuple(range(x.ndim - np.size(normalized_shape), x.ndim))
    normed = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)
    return normed * (1 if weight is None else weight) + (0 if bias is None else bias)


def softmax2d(scores: Any, channels: int) -> Any:
    pixels = scores.shape[1] // channels
    out = np.empty_like(scores, float)
    for pixel in range(pixels):
        out[:, pixel::pixels] = scipy.special.softmax(scores[:, pixel::pixels], axis=1)
    return out


def mse_loss(x: Any, target: Any, reduction: str = "mean") -> Any:
    return _reduced((x - target) ** 2, reduction)


def l1_loss(x: Any, target: Any, reduction: str = "mean") -> Any:
    return _reduced(np.abs(x - target), reduction)


def huber_loss(x: Any, target: Any, reduction: str = "mean", delta: float = 1.0) -> Any:
    return _reduced(scipy.special.huber(delta, x - target), reduction)


def binary_cross_entropy_with_logits(x: Any, target: Any, reduction: str = "mean") -> Any:
    return _reduced(-target * np.log(sigmoid(x)) - (1 - target) * np.log(sigmoid(-x)), reduction)


def getitem(a: Any, index: Any) -> Any:
    return a[index]


def setitem(a: Any, index: Any, value: Any) -> Any:
    changed = a.copy()
    changed[index] = value
    return changed


def dense(ab: Any, lower: bool, layout: str) -> Any:
    """The matrix of these bands, entry by entry from the description of the layouts."""
    *batch, bands, size = ab.shape
    a = np.zeros((*batch, size, size), ab.dtype)
    for row, column in np.ndindex(size, size):
        distance = row - column if lower else column - row
        if 0 <= distance < bands:
            band = distance if lower else bands - 1 - distance
            a[..., row, column] = ab[..., band, column if layout == "lapack" else row]
    return a


def solve_banded_triangular(
    ab: Any,
    b: Any,
    trans: Any = "N",
    lower: bool = False,
    unit_diagonal: bool = False,
    layout: str = "lapack",
) -> Any:
    a = dense(ab, lower, layout)
    if unit_diagonal:
        a = np.where(np.eye(a.shape[-1]), 1, a)
    return np.linalg.solve([a, a.mT, np.conj(a.mT)]["NTC012".index(str(trans)) % 3], b)
