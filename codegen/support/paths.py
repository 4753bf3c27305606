"""Changes to a part of an array or a container that lies behind several steps.

A step is an index, or else a function that gives a view, with its other arguments.
"""

from typing import Any

import numpy as np

from .containers import accumulate, add_at, take_out, writable


def add_along(total: Any, steps: tuple[Any, ...], more: Any) -> Any:
    """`total[i][j] += more`, at the cost of that part."""
    step, rest = steps[0], steps[1:]
    if not rest:
        return add_at(total, step, more)
    is_view = type(step) is tuple and len(step) > 0 and callable(step[0])
    if isinstance(total, list | dict) and not is_view:
        total[step] = add_along(total[step], rest, more)
        return total
    whole = np.asarray(total)
    part = step[0](whole, *step[1:]) if is_view else whole[step]
    if np.size(part) == 0:
        return total
    if whole is total and np.may_share_memory(part, total):
        part.flags.writeable = True  # a diagonal is not
        add_along(part, rest, more)
        return total
    if is_view:  # of an array in the usual order, it is one
        return accumulate(total, add_along(np.zeros(whole.shape, whole.dtype), steps, more))
    return add_at(whole, step, add_along(np.zeros_like(part), rest, more))


def set_along(whole: Any, steps: tuple[Any, ...], value: Any) -> Any:
    """`whole[i][j] = value`. A container's item is replaced, since others may hold it too."""
    step, rest = steps[0], steps[1:]
    if rest and isinstance(whole, np.ndarray):
        set_along(whole[step], rest, value)
    else:
        whole[step] = set_along(writable(whole[step]), rest, value) if rest else value
    return whole


def take_out_along(g: Any, steps: tuple[Any, ...]) -> tuple[Any, Any]:
    """The cotangents of a value before such an assignment, and of what was assigned."""
    step, rest = steps[0], steps[1:]
    if not rest:
        return take_out(g, step)
    left, part = take_out_along(g[step], rest)
    if not isinstance(g, np.ndarray):
        g[step] = left
    return g, part
