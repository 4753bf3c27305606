"""Finds the stiffest beam that half of a block's material can make, through `spsolve`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, diags_array, kron
from scipy.sparse.linalg import spsolve

import vjpgen

Array = NDArray[Any]
SHARE = 0.5  # of the block that is kept


def element_stiffness(poisson: float = 0.3) -> Array:
    """Of a square in plane stress, by Gauss's rule. Each corner moves in x and then in y."""
    law = np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]]) / (1 - poisson**2)
    xs, ys, total = np.array([-1, 1, 1, -1]), np.array([-1, -1, 1, 1]), np.zeros((8, 8))
    for x, y in zip(xs / 3**0.5, ys / 3**0.5, strict=True):
        strains = np.zeros((3, 8))
        strains[0, ::2] = strains[2, 1::2] = xs * (1 + ys * y) / 4
        strains[1, 1::2] = strains[2, ::2] = ys * (1 + xs * x) / 4
        total += strains.T @ law @ strains
    return total


ELEMENT = element_stiffness()


def compliance(design: Array, blur: Any, unknowns: Array, free: Array, load: Array) -> Any:
    """How far the load moves. The cube makes half-filled elements poor value."""
    stiffness = 1e-9 + (blur @ design) ** 3
    entries = (stiffness[:, None, None] * ELEMENT).ravel()
    rows, columns = np.repeat(unknowns, 8, axis=1).ravel(), np.tile(unknowns, 8).ravel()
    K = coo_array((entries, (rows, columns))).tocsr()
    return load[free] @ spsolve(K[free][:, free].tocsc(), load[free])


def beam(width: int, height: int) -> tuple[Any, ...]:
    """The other arguments of `compliance`, for the right half of a beam loaded at its middle."""
    nodes = np.arange((width + 1) * (height + 1)).reshape(height + 1, width + 1)
    corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], -1)
    unknowns = (2 * corners[..., None] + [0, 1]).reshape(-1, 8)
    free = np.setdiff1d(unknowns, [*(2 * nodes[:, 0]), 2 * nodes[0, -1] + 1])
    load = np.zeros(2 * nodes.size)
    load[2 * nodes[-1, 0] + 1] = -1
    lines = (diags_array([1.0, 3, 1], offsets=[-1, 0, 1], shape=(n, n)) for n in (height, width))
    weights: Any = kron(next(lines), next(lines))
    return (diags_array(1 / weights.sum(1)) @ weights).tocsr(), unknowns, free, load


def improved(design: Array, gradient: Array) -> Array:
    """Moves material to where it gains most, at the price that keeps its total."""
    low, high = 1e-9, 1e9
    while high > 1.0001 * low:
        price = (low * high) ** 0.5
        wanted = design * np.sqrt(np.maximum(-gradient, 0) / price)
        moved: Array = wanted.clip(design - 0.2, design + 0.2).clip(0, 1)
        low, high = (price, high) if moved.mean() > SHARE else (low, price)
    return moved


def optimise(width: int = 90, height: int = 30, steps: int = 60) -> tuple[Array, list[Any]]:
    """The design, with its lowest row first, and the compliance at each step."""
    model, problem = vjpgen.compile(compliance), beam(width, height)
    design, history = np.full(width * height, SHARE), []
    for _ in range(steps):
        value, gradient = model.value_and_grad(design, *problem)
        design = improved(design, gradient)
        history.append(value)
    return design.reshape(height, width), history


if __name__ == "__main__":
    best, values = optimise()
    for line in best[::-2]:
        print("".join(" .+#"[round(3 * x)] for x in line))
    print(f"The compliance falls from {values[0]:.0f} to {values[-1]:.0f}")
