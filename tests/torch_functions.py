"""torch.nn.functional's functions in plain NumPy, from the formulas in PyTorch's manual."""

import numpy as np
import scipy.special


def _floating(function):
    """PyTorch takes no integers here; the modules treat them as float64."""
    return lambda x, *args, **params: function(x * 1.0, *args, **params)


def _reduced(losses, reduction):
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](losses)


def relu(x):
    return x * (x > 0)


@_floating
def leaky_relu(x, negative_slope=0.01):
    return np.maximum(0, x) + negative_slope * np.minimum(0, x)


@_floating
def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def selu(x):
    return 1.0507009873554804934193349852946 * elu(x, 1.6732632423543772848170429916717)


def mish(x):
    return x * np.tanh(softplus(x))


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def logsigmoid(x):
    return np.log(sigmoid(x))


def softplus(x, beta=1.0, threshold=20.0):
    return np.where(x * beta > threshold, x, np.log(1 + np.exp(beta * x)) / beta)


def silu(x):
    return x * sigmoid(x)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + scipy.special.erf(x / 2**0.5))


@_floating
def linear(x, weight, bias=0):
    return np.einsum("...k,mk->...m", x, weight) + bias


@_floating
def mse_loss(x, target, reduction="mean"):
    return _reduced((x - target) ** 2, reduction)


@_floating
def l1_loss(x, target, reduction="mean"):
    return _reduced(np.abs(x - target), reduction)


@_floating
def huber_loss(x, target, reduction="mean", delta=1.0):
    error = x - target
    return _reduced(scipy.special.huber(error.dtype.type(delta), error), reduction)


@_floating
def binary_cross_entropy_with_logits(x, target, reduction="mean"):
    return _reduced(-target * np.log(sigmoid(x)) - (1 - target) * np.log(1 - sigmoid(x)), reduction)
