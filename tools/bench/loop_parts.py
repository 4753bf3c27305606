"""Loops whose every trip touches a small part of something large.

A gradient that spent the size of the whole on each trip would be quadratic.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

_WIDTH = 64


def extend_a_list(signal: Any) -> Any:
    powers, level = [], 0.0
    for t in range(len(signal)):
        level = 0.9 * level + signal[t]
        powers += [level * level]
    return np.sum(np.array(powers))


def row_of_a_transpose(matrix: Any) -> Any:
    energy = 0.0
    for t in range(matrix.shape[1]):
        energy += np.sum(matrix.T[t] ** 2)
    return energy


def row_of_a_slice(rows: Any) -> Any:
    correlation = 0.0
    for t in range(len(rows) - 1):
        correlation += rows[1:][t] @ rows[t]
    return correlation


def row_of_a_reshape(flat: Any, width: int) -> Any:
    activity = 0.0
    for t in range(len(flat) // width):
        activity += np.sum(np.tanh(flat.reshape(-1, width)[t]))
    return activity


def take_a_row(table: Any, words: Any) -> Any:
    energy = 0.0
    for word in words:
        energy += np.sum(np.take(table, word, axis=0) ** 2)
    return energy


def take_along_rows(table: Any, picks: Any) -> Any:
    energy = 0.0
    for t in range(len(picks)):
        energy += np.sum(np.take_along_axis(table, picks[t], axis=0) ** 2)
    return energy


def carry_the_rest(rows: Any) -> Any:
    activity = 0.0
    while len(rows):
        activity += np.sum(np.tanh(rows[0]))
        rows = rows[1:]
    return activity


def add_at_places(charges: Any, cells: Any) -> Any:
    density = np.zeros(charges.size)
    for t in range(len(charges)):
        np.add.at(density, cells[t], charges[t])
    return np.sum(density**2)


def overwrite_an_entry(floor_and_gain: Any, signal: Any, stride: int) -> Any:
    levels = signal * floor_and_gain[1]
    for t in range(0, len(levels), stride):
        levels[t] = max(levels[t], floor_and_gain[0])
    return np.sum(levels**2)


def calls(trips: int) -> dict[Callable[..., Any], tuple[Any, ...]]:
    """Each loop, and arguments for which it makes this many trips."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((trips, _WIDTH))
    return {
        extend_a_list: (rng.standard_normal(trips),),
        row_of_a_transpose: (rows.T.copy(),),
        row_of_a_slice: (rows,),
        row_of_a_reshape: (rows.ravel(), _WIDTH),
        take_a_row: (rows, rng.integers(trips, size=trips)),
        take_along_rows: (rows, rng.integers(trips, size=(trips, 1, _WIDTH))),
        carry_the_rest: (rows,),
        add_at_places: (rows, rng.integers(rows.size, size=rows.shape)),
        overwrite_an_entry: (np.array([0.25, 1.5]), rows.ravel(), _WIDTH),
    }
