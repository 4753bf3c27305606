"""Train a recurrent network, on sequences of different lengths, to recall their first symbol."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import vjpgen

Array = NDArray[Any]
Parameters = dict[str, Array]

SYMBOLS, WIDTH = 4, 16


def network(params: Parameters, symbols: Array) -> dict[str, Any]:
    h = np.zeros(WIDTH)
    for symbol in symbols:
        h = np.tanh(params["embedding"][symbol] + h @ params["recurrence"])
    scores = h @ params["readout"]
    shifted = scores - scores.max()
    return {"loss": np.log(np.sum(np.exp(shifted))) - shifted[symbols[0]], "guess": scores.argmax()}


def minibatch(rng: np.random.Generator, count: int) -> list[Array]:
    return [rng.integers(SYMBOLS, size=length) for length in rng.integers(1, 7, count)]


def train(steps: int = 400, rate: float = 0.1) -> float:
    """Return the accuracy on new sequences."""
    function, rng = vjpgen.Function(network, sequences=["symbols"]), np.random.default_rng(0)
    params = {
        "embedding": 0.3 * rng.standard_normal((SYMBOLS, WIDTH)),
        "recurrence": np.linalg.qr(rng.standard_normal((WIDTH, WIDTH)))[0],
        "readout": np.zeros((WIDTH, SYMBOLS)),
    }
    for _ in range(steps):
        arguments = {"params": params, "symbols": minibatch(rng, 16)}
        state, _ = function.forward(arguments, outputs=["loss"], keep_for_backward={"loss"})
        gradients = function.backward(state, {"loss": [1 / 16] * 16}, {"params"})
        for name, gradient in gradients["params"].items():
            params[name] -= rate * gradient
    unseen = minibatch(rng, 200)
    _, outputs = function.forward({"params": params, "symbols": unseen}, outputs=["guess"])
    return float(np.mean(np.equal(outputs["guess"], [sequence[0] for sequence in unseen])))


if __name__ == "__main__":
    print(f"Accuracy on new sequences: {train():.1%}")
