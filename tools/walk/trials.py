"""Finds a call at which a function is smooth, and holds its gradient against differences."""

import contextlib
import copy
import faulthandler
import io
import multiprocessing
import random
import re
import signal
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import PurePath
from typing import Any

import numpy as np

import vjpgen

from .subjects import Subject, guesses, subjects

_STEP = 1e-6


@dataclass(frozen=True)
class Trial:
    """`slopes` are those of the outputs, as the argument at `place` moves along `direction`."""

    function: Any
    args: list[Any]
    place: int
    direction: Any
    outputs: list[Any]
    slopes: list[Any]


@dataclass(frozen=True)
class Outcome:
    verdict: str  # right, refused or wrong
    cause: str = ""
    detail: str = ""


@contextlib.contextmanager
def _quietly(seconds: float) -> Iterator[None]:
    """Within so much processor time."""

    def stop(*_: object) -> None:
        raise TimeoutError("it takes too long")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _parts(result: Any) -> list[Any]:
    return [np.asarray(x) for x in (result if isinstance(result, tuple | list) else [result])]


def _run(function: Any, args: list[Any], place: int = 0, move: Any = 0) -> list[Any]:
    """On a copy of a method's object, which the call may change."""
    args = copy.deepcopy(args)
    args[place] = args[place] + move
    result = copy.deepcopy(function)(*args)
    if hasattr(result, "iloc") or any(x.dtype.kind not in "bif" for x in _parts(result)):
        raise TypeError("it gives no real arrays")
    return [x.astype(float) if x.dtype.kind != "f" else x for x in _parts(result)]


def _flat(parts: list[Any]) -> Any:
    return np.concatenate([np.ravel(x) for x in parts])


def _smooth_at(function: Any, args: list[Any], place: int) -> Trial | None:
    direction = np.random.default_rng(2).normal(size=np.shape(args[place]))
    if np.shape(direction) == (3, 3):
        direction = direction + direction.T
    direction = direction if np.ndim(direction) else float(direction)
    outputs = _run(function, args)
    low, high, far = (_run(function, args, place, k * _STEP * direction) for k in (-1, 1, 9))
    slopes = [(b - a) / (2 * _STEP) for a, b in zip(low, high, strict=True)]
    slope, onward = _flat(slopes), (_flat(far) - _flat(outputs)) / (9 * _STEP)
    size = np.max(np.abs(slope))
    is_smooth = 1e-4 < size < 1e4 and np.max(np.abs(onward - slope)) < 1e-3 * size
    return Trial(function, args, place, direction, outputs, slopes) if is_smooth else None


def _search(function: Any, answer: Connection) -> None:
    """Sends the first guess at which the function is smooth, and the place of that argument."""
    faulthandler.disable()
    with contextlib.suppress(Exception), _quietly(1):
        for given in guesses(function):
            args = [*given.values()]
            places = [i for i, x in enumerate(args) if np.asarray(x).dtype.kind == "f"]
            for place in [i for i in places if not np.isin(args[i], (0, 1)).all()][:2]:
                try:
                    if _smooth_at(function, args, place):
                        return answer.send((args, place))
                except TimeoutError:
                    raise
                except Exception:
                    break
    return None


def smooth_call(subject: Subject) -> Trial | None:
    """The guesses are tried in a child, as a bad one can make compiled code damage its memory."""
    with contextlib.suppress(Exception), _quietly(2):
        function, (found, answer) = subject.make(), multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=_search, args=(function, answer))
        with found, answer:
            child.start()
            child.join(30)
            child.kill()
            if child.exitcode == 0 and found.poll():
                return _smooth_at(function, *found.recv())
    return None


def _cause(error: Exception) -> str:
    """The message, without the places and the advice that differ from call to call."""
    first = str(error).partition("\n")[0]
    if not isinstance(error, vjpgen.CompileError):
        return f"{type(error).__name__}: {first[:90]}"
    message = re.sub(r"^\S+:\d+:\d+: ", "", first).rpartition("cannot be read: ")[2]
    return message.partition("; ")[0][:110]


def _place(error: Exception) -> str:
    lines = str(error).splitlines() or [""]
    return re.sub(r"\S+\.py", lambda found: PurePath(found[0]).name, lines[-1].strip())[:150]


def judged(trial: Trial, seconds: float) -> Outcome:
    rng = np.random.default_rng(3)
    weights = [rng.normal(size=x.shape) for x in trial.outputs]
    try:
        with _quietly(seconds):
            model = vjpgen.compile(trial.function, trial.place, allow_unused=True)
            out, pullback = model.vjp(*copy.deepcopy(trial.args))
            gradient = pullback(
                weights if isinstance(out, tuple | list) else np.reshape(weights, np.shape(out))
            )
    except Exception as error:
        return Outcome("refused", _cause(error), _place(error))
    got, expected = _flat(_parts(out)), _flat(trial.outputs)
    if got.shape != expected.shape or not np.allclose(got, expected, rtol=1e-7, atol=1e-7):
        return Outcome("wrong", "the value", f"{got[:3]} for {expected[:3]}")
    terms = _flat(weights) * _flat(trial.slopes)
    slope = np.sum(gradient * trial.direction)
    if not abs(slope - np.sum(terms)) <= 1e-4 * np.sum(np.abs(terms)):
        return Outcome("wrong", "the gradient", f"{slope} for {np.sum(terms)}")
    return Outcome("right")


def walked(package: str, only: str, seed: int, most: int | None) -> list[Outcome]:
    """Of its smooth functions and methods, in an order that the seed fixes. Prints each miss."""
    candidates, found = [x for x in subjects(package) if re.search(only, x.name)], list[Outcome]()
    random.Random(seed).shuffle(candidates)
    for subject in candidates:
        if len(found) != most and (trial := smooth_call(subject)):
            found.append(last := judged(trial, seconds=20))
            if last.verdict != "right":
                print(f"{last.verdict} {subject.name}: {last.cause}\n    {last.detail}", flush=True)
    return found
