"""The time of each module's `jvp`, as a multiple of that of its `forward`.

Run `python -m tools.bench.tangents [OPS]`, where OPS are names or parts of a path, with commas.
"""

import sys
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from tools.calls.call import Call, leaves, mapped
from tools.calls.choice import chosen_ops
from tools.calls.examples import example_call
from tools.calls.guesses import Guess
from tools.calls.values import array, like
from vjpgen.registry.rule import Rule

TARGET = 3.0
_LARGE = 2**18  # entries of the largest input
_RNG = np.random.default_rng(0)


def _seconds(function: Callable[[], Any]) -> float:
    timer = timeit.Timer(function, timer=time.process_time)
    count = max(1, int(0.002 / (timer.timeit(1) + 1e-6)))
    return min(timer.repeat(3, count)) / count


def ratio(call: Call) -> float:
    """Of `jvp` to `forward`."""
    args, keywords = call.spread()
    tangents = call.packed(mapped(partial(like, _RNG), call.inputs))
    forward = _seconds(partial(call.module.forward, *args, **keywords))
    return _seconds(partial(call.module.jvp, tangents, *args, **keywords)) / forward


def _valid_calls(rule: Rule) -> Iterator[Call]:
    examples = (example_call(rule, x, _RNG, False) for x in rule.declaration.spec.examples)
    for call in chain(examples, (Guess(rule, _RNG, False).call() for _ in range(2000))):
        with suppress(ValueError, TypeError, IndexError, ArithmeticError, NotImplementedError):
            if not call.is_empty and all(np.isfinite(x).all() for x in leaves(call.run("forward"))):
                yield call


def _grown(x: Any, factor: int, axes: slice, is_matrix: bool) -> Any:
    repeats = np.ones(x.ndim, int)
    repeats[axes] = factor
    tiled = np.tile(x, np.where(np.array(x.shape) > 1, repeats, 1)) if x.ndim else x
    if is_matrix and x.ndim > 1 and x.shape[-1] == x.shape[-2]:
        return array(_RNG, tiled.shape, "definite")
    return tiled * _RNG.uniform(0.999, 1, tiled.shape) if x.dtype.kind == "f" else tiled


def _enlarged(call: Call, axes: slice, entries: int) -> Call:
    largest = max(leaves(call.inputs), key=np.size)
    count = sum(size > 1 for size in largest.shape[axes])
    if not count:
        raise ValueError("it has no axis to lengthen")
    factor = max(round((entries / largest.size) ** (1 / count)), 1)
    is_matrix = "linalg" in call.rule.declaration.origin
    grow = partial(_grown, factor=factor, axes=axes, is_matrix=is_matrix)
    fixed = {x: grow(y) for x, y in call.arguments.items() if isinstance(y, np.ndarray)}
    return Call(call.rule, {**call.converted(grow).arguments, **fixed})


def _large(call: Call, axes: slice) -> Call:
    """Grown until its inputs or its output are large, or it is slow, or it would overflow."""
    largest = call
    for entries in (_LARGE // 4**steps for steps in (6, 5, 4, 3, 2, 1, 0)):
        grown, start = _enlarged(call, axes, entries), time.process_time()
        out = leaves(grown.run("forward"))
        is_slow = time.process_time() - start > 0.003
        if not all(np.isfinite(x).all() for x in out):
            break
        largest = grown
        if is_slow or max(map(np.size, out)) >= _LARGE:
            break
    return largest


def _usualness(call: Call) -> tuple[int, ...]:
    """Few options, and inputs that are alike and have two long axes, come first."""
    inputs = leaves(call.inputs)
    long_axes = max(sum(size > 1 for size in x.shape) for x in inputs)
    options = len(call.arguments) - len(call.slots)
    return options, abs(long_axes - 2), len({x.shape for x in inputs})


def ratios(calls: list[Call]) -> tuple[float, float]:
    """On a small call and on a large one. NaN if none can be enlarged."""
    calls = sorted(calls, key=_usualness)
    for call in calls:
        for axes in (slice(None), slice(1)):
            with suppress(ValueError, IndexError):
                large = ratio(_large(call, axes))
                return ratio(call), large
    return ratio(calls[0]) if calls else np.nan, np.nan


def main(words: str = "") -> None:
    found = {}
    np.empty(30 * 2**20, np.uint8)  # once this is freed, glibc keeps its pages between calls
    print(f"{'op':34}{'small':>7}{'large':>7}")
    for name, rule in chosen_ops(words).items():
        with np.errstate(all="ignore"):
            found[name] = small, large = ratios([*islice(_valid_calls(rule), 12)])
        print(f"{name:34}{small:7.1f}{large:7.1f}{' *' * (large > TARGET)}", flush=True)
    small, large = np.nanmedian([*found.values()], axis=0)
    print(f"{'median':34}{small:7.1f}{large:7.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
