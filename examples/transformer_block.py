"""The gradient of a pre-norm transformer block with causal attention, compiled."""

from typing import Any

import numpy as np

import vjpgen
from vjpgen.generated import gelu, layer_norm, linear, scaled_dot_product_attention


def block(params: dict[str, Any], x: Any, heads: int) -> Any:
    batch, length, width = x.shape
    normed = layer_norm.forward(x, width, params["gain_1"], params["shift_1"])
    projected = linear.forward(normed, params["qkv"]).reshape(batch, length, 3, heads, -1)
    query, key, value = projected.transpose(2, 0, 3, 1, 4)
    attended = scaled_dot_product_attention.forward(query, key, value, is_causal=True)
    x = x + linear.forward(attended.swapaxes(1, 2).reshape(x.shape), params["mix"])
    normed = layer_norm.forward(x, width, params["gain_2"], params["shift_2"])
    hidden = gelu.forward(linear.forward(normed, params["up"]), "tanh")
    return x + linear.forward(hidden, params["down"])


def loss(params: dict[str, Any], x: Any, target: Any, heads: int = 4) -> Any:
    return np.mean((block(params, x, heads) - target) ** 2)


def problem(width: int = 16) -> tuple[dict[str, Any], Any, Any]:
    """Random parameters, inputs and targets."""
    rng = np.random.default_rng(0)
    sizes = {"qkv": (3, 1), "mix": (1, 1), "up": (4, 1), "down": (1, 4)}
    params = {
        name: rng.standard_normal((rows * width, columns * width)) / np.sqrt(columns * width)
        for name, (rows, columns) in sizes.items()
    }
    for layer in "12":
        params |= {f"gain_{layer}": np.ones(width), f"shift_{layer}": np.zeros(width)}
    x, target = rng.standard_normal((2, 3, 7, width))
    return params, x, target


if __name__ == "__main__":
    value, gradients = vjpgen.compile(loss).value_and_grad(*problem())
    print(f"Loss: {value:.4f}")
    for name, gradient in gradients.items():
        print(f"{name:>8}: gradient of norm {np.linalg.norm(gradient):.4f}")
