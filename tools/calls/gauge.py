"""Takes out of a tangent or a cotangent what a factorisation leaves to choice."""

from typing import Any

import numpy as np

from .call import Call


def _phase(vectors: Any, moves: Any) -> Any:
    """How fast the phase of each column turns."""
    return 1j * np.sum(np.conj(vectors) * moves, axis=-2, keepdims=True).imag


def _first(count: int, columns: Any) -> Any:
    return columns * (np.arange(columns.shape[-1]) < count)


def fixed(call: Call, out: Any, moves: Any) -> Any:
    """The orthogonal projection away from phases, and from columns that only complete a basis."""
    name = call.rule.name.removeprefix("scipy_")
    if not isinstance(out, tuple):
        return moves
    if name in ("eig", "eigh") and np.iscomplexobj(out[1]):
        return moves[0], moves[1] - out[1] * _phase(out[1], moves[1])
    if name == "qr":
        return _first(min(out[1].shape[-2:]), moves[0]), moves[1]
    if name != "svd":
        return moves
    count = out[1].shape[-1]
    left, right = _first(count, moves[0]), _first(count, np.conj(moves[2].mT))
    if np.iscomplexobj(left):
        u, v = out[0][..., :count], np.conj(out[2].mT)[..., :count]
        turn = (_phase(u, left[..., :count]) + _phase(v, right[..., :count])) / 2
        left[..., :count] -= u * turn
        right[..., :count] -= v * turn
    return left, moves[1], np.conj(right.mT)
