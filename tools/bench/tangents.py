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
_LARGE = 2**16  # entries of the largest input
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


def _enlargements(call: Call) -> Iterator[Call]:
    """With every axis longer, or else only the first."""
    largest = max(leaves(call.inputs), key=np.size)
    is_matrix = "linalg" in call.rule.declaration.origin
    # These take quadratic time.
    entries = _LARGE // 32 if "signal" in call.rule.declaration.origin else _LARGE
    for axes in (slice(None), slice(1)):
        count = sum(size > 1 for size in largest.shape[axes])
        factor = round((entries / largest.size) ** (1 / count)) if count else 1
        grow = partial(_grown, factor=factor, axes=axes, is_matrix=is_matrix)
        fixed = {x: grow(y) for x, y in call.arguments.items() if isinstance(y, np.ndarray)}
        grown = Call(call.rule, {**call.converted(grow).arguments, **fixed})
        yield from [grown] * (factor > 1)


def _usualness(call: Call) -> tuple[int, ...]:
    """Few options, and inputs that are alike and have two long axes, come first."""
    inputs = leaves(call.inputs)
    long_axes = max(sum(size > 1 for size in x.shape) for x in inputs)
    options = len(call.arguments) - len(call.slots)
    return options, abs(long_axes - 2), len({x.shape for x in inputs})


def _is_moderate(call: Call) -> bool:
    """Whether the output is not far larger than the inputs, as that of an outer product is."""
    if not call.rule.formulas.output_shape and len(call.slots) == 1:
        return True
    doubled = call.converted(partial(_grown, factor=4, axes=slice(None), is_matrix=False))
    with suppress(ValueError, IndexError):
        before, after = (max(map(np.size, leaves(x.run("forward")))) for x in (call, doubled))
        growth = max(map(np.size, leaves(doubled.inputs))) / max(map(np.size, leaves(call.inputs)))
        return bool(after <= 4 * growth * before)
    return True


def ratios(calls: list[Call]) -> tuple[float, float]:
    """On a small call and on a large one. NaN if none can be enlarged."""
    calls = sorted(calls, key=_usualness)
    for call in filter(_is_moderate, calls):
        for large in _enlargements(call):
            with suppress(ValueError, IndexError, MemoryError):
                return ratio(call), ratio(large)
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
