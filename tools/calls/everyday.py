"""python -m tools.calls.everyday [FILE] [--only PATTERN]. Prints what is not right, then counts.

Each line of the file is one call of NumPy or SciPy. It is compiled, and its value and derivatives
are held against the call itself and its differences.
"""

import argparse
import ast
import linecache
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from scipy import fft, integrate, interpolate, linalg, ndimage, signal, spatial, special, stats

import vjpgen

Function = Callable[..., Any]

_STEP, _TOLERANCE = 2e-4, 1e-6
_MODULES = (fft, integrate, interpolate, linalg, ndimage, signal, spatial, special, stats)
NAMESPACE: dict[str, Any] = {
    **{module.__name__.rpartition(".")[2]: module for module in (*_MODULES, spatial.distance)},
    "np": np,
    "scipy": scipy,
    "grid": np.array([0.0, 0.4, 1.1, 1.5, 2.3, 3.0, 3.4, 4.2]),
    "points": np.array([0.2, 3.9, 1.3, 2.0, 2.7]),
    "counts": np.array([0, 3, 1, 7, 2, 2, 5, 4]),
    "labels": np.array([0, 2, 1, 0, 2, 2, 1, 0]),
}


def _variables() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    x, y, tall, first, second = (rng.normal(size=n) for n in (8, 8, (8, 3), (2, 3, 3), (2, 3, 3)))
    return {
        **dict(zip("xyXv", (x, y, tall, rng.normal(size=3)), strict=True)),
        **dict(zip("AB", first + 2 * np.eye(3), strict=True)),
        **dict(zip("SR", second @ second.mT + 2 * np.eye(3), strict=True)),
        **dict(zip("pw", (rng.uniform(0.1, 0.9, 8), rng.uniform(0.3, 2.5, 8)), strict=True)),
        **dict(zip("tab", (np.cumsum(rng.uniform(0.3, 0.9, 8)) - 0.5, 1.7, 2.4), strict=True)),
    }


VARIABLES = _variables()


def calls_in(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def listed_calls() -> list[str]:
    """Those of all the lists beside this file."""
    return [call for path in sorted(Path(__file__).parent.glob("*.txt")) for call in calls_in(path)]


def function_of(call: str) -> tuple[Function, list[Any]]:
    """The call as a function of the variables that it reads, and their values."""
    read = {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)}
    names, file = sorted(read & VARIABLES.keys()), f"<{call}>"
    source, namespace = f"def function({', '.join(names)}):\n    return {call}\n", {**NAMESPACE}
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), namespace)  # noqa: S102
    return namespace["function"], [VARIABLES[name] for name in names]


def flat(tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        return np.concatenate([np.zeros(0), *map(flat, tree)])
    return np.ravel(tree)


def _like(tree: Any, rng: np.random.Generator) -> Any:
    if isinstance(tree, list | tuple):
        return tuple(_like(item, rng) for item in tree)
    return rng.uniform(0.5, 1.5, np.shape(tree)) * rng.choice([-1, 1], np.shape(tree))


def _slope(function: Function, args: list[Any], direction: Any) -> Any:
    """A central difference of the fourth order. An entry that stays infinite has slope 0."""
    moved = (
        [x + k * _STEP * d for x, d in zip(args, direction, strict=True)] for k in (1, -1, 2, -2)
    )
    up, down, far_up, far_down = (
        np.nan_to_num(flat(function(*x)), nan=0, posinf=0, neginf=0) for x in moved
    )
    return (8 * (up - down) - (far_up - far_down)) / (12 * _STEP)


def _require_close(what: str, found: Any, expected: Any, tolerance: float = _TOLERANCE) -> None:
    scale = np.max(np.abs(expected), initial=1e-2, where=np.isfinite(expected))
    np.testing.assert_allclose(found, expected, tolerance, tolerance * scale, err_msg=what)


def compare(call: str, thorough: bool = False) -> None:
    """Raises AssertionError if a number is wrong. `thorough` adds the tangent and the curvature."""
    function, args = function_of(call)
    rng, expected = np.random.default_rng(1), function(*args)
    model = vjpgen.compile(function, tuple(range(len(args))))
    out, pullback = model.vjp(*args)
    assert isinstance(out, list | tuple) or np.shape(out) == np.shape(expected), "the shape"
    _require_close("the value", flat(out), flat(expected), 1e-10)
    g, direction = _like(expected, rng), _like(args, rng)
    slope = _slope(function, args, direction)
    _require_close("the gradient", flat(pullback(g)) @ flat(direction), (flat(g) @ slope).real)
    if thorough:
        _require_close("the tangent", flat(model.jvp(direction, *args)[1]), slope)
    if thorough and isinstance(expected, float):
        curvature = _slope(model.grad, args, direction)
        _require_close("the curvature", flat(model.hvp(direction, *args)), curvature)


def outcome(call: str, thorough: bool = False) -> tuple[str, str]:
    """Whether the call is right, refused or wrong, and why."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compare(call, thorough)
    except vjpgen.CompileError as error:
        return "refused", str(error)
    except AssertionError as error:
        return "wrong", str(error)
    except Exception as error:  # compiled code may raise whatever the libraries do
        return "failed", repr(error)
    return "right", ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.calls.everyday", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_suffix(".txt"))
    parser.add_argument("--only", default="", help="a pattern for the calls")
    parser.add_argument("--thorough", action="store_true", help="also check jvp and hvp")
    options, counts = parser.parse_args(), Counter[str]()
    for call in calls_in(options.file):
        if re.search(options.only, call):
            verdict, reason = outcome(call, options.thorough)
            counts[verdict] += 1
            if reason:
                print(f"{verdict}: {call}\n    {' '.join(reason.split())[:400]}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
