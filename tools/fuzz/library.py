"""python -m tools.fuzz.library --seeds 0:200, or --minutes 60. Prints each fault, then counts.

Each seed compiles one call of a library's function, and runs it on several arguments. The output
is held against the function itself, and the gradient and the tangent against its differences.
"""

import argparse
import copy
import re
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import vjpgen

from .library_calls import NAMESPACE, Call, draw_arguments, draw_call, targets

Function = Callable[..., Any]

_RUNS, _TRIES, _STEP = 8, 40, 1e-6
# What compiled code says when it declines a call that the function takes.
_REFUSALS = re.compile(
    r": needs |must (be|have|hold|not)|no gradient|cannot|pass an array|give it a key|repeated"
    r"|supported|would round|singular|inhomogeneous|FFT data points|\btie|`out` has"
)
# Where compiled code is known to differ. These are counted apart, so that a new fault stands out.
_KNOWN = {
    "dtype of SciPy's, for a narrow input": r"^scipy\.(?!stats).*dtypes are|i0.*dtypes are",
    "dtype of a Python number that max or min hands on": r"^(builtins\.)?m(ax|in)\(.*dtypes are",
    "a list that Python compares or repeats": r"m(ax|in)\(.*shapes are|can't multiply sequence",
    "an axis of a number": r"gives a result.*AxisError\(-?[01], 0,",
    "an `out` that NumPy finds unfit": r"gives a result.*(not acceptable|copyto\(\) argument 1)",
    "float16, which is computed in float32": r"lstsq\(.*gives a result.*float16 is unsupported",
    "NaN for an arbitrary basis": r"linalg\.(qr|svd)\(.*is \[?nan",
    "NumPy ignores `out`": r"fft\.(i?hfft|ir?fft2)\(.*numpy\.ones",
}


class Fault(Exception):
    """The compiled call does not mean what the call means."""


def _leaves(tree: Any) -> list[Any]:
    if isinstance(tree, list | tuple):
        return [leaf for item in tree for leaf in _leaves(item)]
    return [np.asarray(tree)]


def _flat(tree: Any) -> Any:
    return np.concatenate([np.zeros(0), *(leaf.ravel() for leaf in _leaves(tree))])


def _like(tree: Any, numbers: np.random.Generator) -> Any:
    """A random cotangent."""
    if isinstance(tree, list | tuple):
        return [_like(item, numbers) for item in tree]
    return numbers.uniform(0.5, 1.5, np.shape(tree))


def _outcome(function: Function, args: list[Any]) -> Any:
    try:
        return function(*copy.deepcopy(args))
    except Exception as error:  # libraries refuse a call in many ways
        return error


def _precision(*trees: Any) -> float:
    dtypes = [x.dtype for x in _leaves(trees) if x.dtype.kind in "fc"]
    return max((float(np.finfo(dtype).eps) for dtype in dtypes), default=0.0)


def _jittered(x: Any, share: float) -> Any:
    """In float64, and off by a share of its norm, as a stable algorithm's input seems to be."""
    size = np.linalg.norm(x.astype(float).ravel())
    return x + share * size * np.cos(np.arange(x.size) ** 2).reshape(x.shape)


def _own_rounding(function: Function, args: list[Any], expected: Any) -> float:
    """How far the library is from its results in float64, at these inputs and a rounding away.

    An ill-conditioned call magnifies that, and SciPy takes even booleans in float32.
    """
    rough, errors = _flat(expected), [0.0]
    narrow = [isinstance(x, np.ndarray) and x.itemsize < 8 for x in args]
    for jitter in (0, 1e-7) if any(narrow) and rough.dtype.kind in "fc" else ():
        wide = [
            _jittered(x, jitter) if is_narrow else x
            for x, is_narrow in zip(args, narrow, strict=True)
        ]
        precise = _flat(_outcome(function, wide))
        if precise.shape == rough.shape and precise.dtype.kind in "fc":
            errors.append(np.max(abs(precise - rough), initial=0) / np.max(abs(rough), initial=1))
    return float(max(x for x in errors if x < 1e-3))  # any more is another meaning, not rounding


def _require_close(what: str, got: Any, expected: Any, tolerance: float) -> None:
    scale = np.max(np.abs(expected), initial=1.0, where=np.isfinite(expected))
    if not np.allclose(got, expected, tolerance, tolerance * scale, equal_nan=True):
        raise Fault(f"{what} is {got}, not {expected}")


def _compare_outputs(got: Any, expected: Any, tolerance: float) -> None:
    """An integer that `max` hands on may stand in the dtype of its rivals."""
    ours, theirs = _leaves(got), _leaves(expected)
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        raise Fault(f"shapes are {[x.shape for x in ours]}, not {[x.shape for x in theirs]}")
    _require_close("the output", _flat(got), _flat(expected), tolerance)
    dtypes = [[str(x.dtype) for x in leaves] for leaves in (ours, theirs)]
    if dtypes[0] != dtypes[1] and not any("int" in x or x == "bool" for x in dtypes[1]):
        raise Fault(f"dtypes are {dtypes[0]}, not {dtypes[1]}")


def _slope(function: Function, args: list[Any], direction: Any) -> Any:
    """The central difference, or None where the function is not smooth enough to tell."""
    x = args[0].astype(float)
    outs = [
        _outcome(function, [np.asarray(x + k * _STEP * direction), *args[1:]]) for k in (-1, 0, 1)
    ]
    if any(isinstance(out, Exception) for out in outs) or _precision(outs) > 1e-15:
        return None
    before, here, after = map(_flat, outs)
    if not (before.shape == here.shape == after.shape and np.isfinite([before, here, after]).all()):
        return None
    slope = (after - before) / (2 * _STEP)
    scale = np.max(np.abs(slope), initial=1.0)
    is_smooth = np.all(np.abs(after - 2 * here + before) / _STEP < 1e-4 * scale)
    return slope if is_smooth and np.all(np.abs(here) < 1e4 * scale) and scale < 2e3 else None


def _compare(function: Function, model: Any, args: list[Any], seed: int) -> str:
    """What became of one run, unless it is a fault."""
    expected, given = _outcome(function, args), copy.deepcopy(args)
    try:
        got, pullback = model.vjp(*given)
    except Exception as error:
        if isinstance(expected, Exception):
            return "raised as the original does"
        if isinstance(error, ValueError | TypeError) and _REFUSALS.search(str(error)):
            return "refused when run"
        raise Fault(f"raises {error!r}") from None
    if isinstance(expected, Exception):
        raise Fault(f"gives a result, where the original raises {expected!r}")
    if repr(given) != repr(args):
        raise Fault("changes an argument")
    arrays = [x for x in args if isinstance(x, np.ndarray)]
    rounding = _own_rounding(function, args, expected)
    _compare_outputs(got, expected, max(200 * _precision(arrays, expected), 10 * rounding, 1e-9))
    numbers = np.random.default_rng(seed)
    direction = numbers.uniform(0.5, 1.5, args[0].shape) * numbers.choice([-1, 1], args[0].shape)
    slope = _slope(function, args, direction)
    if slope is None:
        return "outputs agree"
    tolerance, g = max(300 * _precision(args[0]), 30 * rounding, 1e-5), _like(expected, numbers)
    try:
        gradient, tangent = pullback(g), model.jvp(direction, *given)[1]
    except Exception as error:
        if isinstance(error, vjpgen.CompileError) or _REFUSALS.search(str(error)):
            return "derivative refused"
        raise Fault(f"a derivative raises {error!r}") from None
    size = np.sum(np.abs(slope)) + 1
    along = np.sum(gradient * direction)
    _require_close("the gradient", along / size, np.sum(_flat(g) * slope).real / size, tolerance)
    _require_close("the tangent", _flat(tangent), slope, tolerance)
    return "derivatives agree"


def _loaded(call: Call, path: Path) -> Function:
    path.write_text(call.source, encoding="utf-8")
    namespace = {**NAMESPACE, "__name__": path.stem}
    exec(compile(call.source, str(path), "exec"), namespace)  # noqa: S102
    function: Function = namespace["function"]
    return function


def _drawn(target: str, rng: Random, path: Path) -> tuple[Call, list[list[Any]]]:
    """A call that the library takes with some arguments, and a few that it refuses."""
    for _ in range(_TRIES):
        call, runs = draw_call(target, rng), dict[bool, list[list[Any]]]({True: [], False: []})
        function = _loaded(call, path)
        for _ in range(_TRIES):
            args = draw_arguments(call, rng)
            runs[isinstance(_outcome(function, args), Exception)].append(args)
            if len(runs[False]) == _RUNS:
                break
        if runs[False]:
            break
    return call, runs[False] + runs[True][:2]


def judge(seed: int, folder: Path, pattern: str = "") -> Iterator[tuple[str, str]]:
    """What became of each run, with the report of a fault."""
    rng, path = Random(seed), folder / f"call_{seed}.py"
    names = [x for x in targets() if re.search(pattern, x)]
    with warnings.catch_warnings(action="ignore"):
        call, runs = _drawn(names[seed * 7919 % len(names)], rng, path)
        function = _loaded(call, path)
        try:
            model = vjpgen.compile(function, allow_unused=True)
        except vjpgen.CompileError:
            yield "refused when compiled", ""
            return
        for args in runs:
            try:
                yield _compare(function, model, args, seed), ""
            except Fault as fault:
                text = " ".join(f"{call.text}: {fault}".split())
                known = next((name for name, x in _KNOWN.items() if re.search(x, text)), None)
                report = f"seed {seed}: {text}\n  {' '.join(repr(args).split())}"
                yield (f"known ({known})", "") if known else ("faults", report)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz.library", description=__doc__)
    parser.add_argument("--seeds", metavar="A:B", help="0:200, or from 0 on with --minutes")
    parser.add_argument("--minutes", type=float, help="stop after this long")
    parser.add_argument("--only", default="", help="a pattern for the names of the functions")
    options = parser.parse_args()
    start, _, stop = (options.seeds or ("0:" if options.minutes else "0:200")).partition(":")
    end, counts = time.monotonic() + 60 * (options.minutes or float("inf")), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(start), int(stop or sys.maxsize)):
            if time.monotonic() > end:
                break
            found = list(judge(seed, Path(folder), options.only))
            counts.update(["calls", *(kind for kind, _ in found)])
            for report in [report for _, report in found if report][:2]:
                print(report, flush=True)
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return int(counts["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
