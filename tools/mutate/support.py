"""The mutants of the support code behind trusted primitives, and what becomes of each.

A mutant runs only the calls that reach its line, and stops at the first that fails.
"""

import ast
import importlib
import inspect
import multiprocessing
import resource
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from types import FrameType, ModuleType
from typing import Any

from vjpgen import support
from vjpgen.code_checks import primitives, running

from .edits import Edit, edits
from .mutants import Fate
from .results import Result

FOLDER = Path(support.__file__).parent
_SECONDS_FOR_A_MUTANT = 60
_MOST_BYTES = 4 << 30
_JUDGED_SEEDS = (1, 2, 3)
_SLACK = 20  # the judge lets off what is only rounding

Line = tuple[str, int]  # a module's name, and a line's number


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"vjpgen.support.{name}")


def _forget() -> None:
    """A cached result would hide the lines that made it."""
    for cached in _caches():
        cached.cache_clear()


@cache
def _caches() -> list[Any]:
    modules = (_module(file.stem) for file in FOLDER.glob("[!_]*.py"))
    return list(
        {x for module in modules for x in vars(module).values() if hasattr(x, "cache_clear")}
    )


def lines_run(trial: primitives.Trial) -> set[Line]:
    lines, folder = set[Line](), str(FOLDER)

    def trace(frame: FrameType, *_: Any) -> Any:
        if not frame.f_code.co_filename.startswith(folder):
            return None
        lines.add((frame.f_globals["__name__"].rpartition(".")[2], frame.f_lineno))
        return trace

    with running.quietly():
        _ = trial.call.options.raises or trial.expected  # the formula's own lines do not count
    _forget()
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        assert not (fault := trial.fault()), fault
    finally:
        sys.settrace(before)
    return lines


@cache
def _traced(name: str) -> list[tuple[primitives.Trial, set[Line]]]:
    return [(trial, lines_run(trial)) for trial in primitives.trials(name)]


@cache
def _imported(module: str) -> set[str]:
    """By this one or through it, itself included."""
    found = (x.module for x in _tree(module).body if isinstance(x, ast.ImportFrom) and x.level)
    return {module}.union(*(_imported(x) for x in found if x))


@cache
def users() -> dict[str, list[str]]:
    """For each module, the primitives that may run its code."""
    found: dict[str, list[str]] = {}
    for name in primitives.tried_names():
        package, _, home = primitives.implementation(name).__module__.rpartition(".")
        for module in _imported(home) if package == support.__name__ else ():
            found.setdefault(module, []).append(name)
    return dict(sorted(found.items()))


@cache
def reached(module: str) -> dict[int, list[primitives.Trial]]:
    """For each line of a module, the trials that run it."""
    found: dict[int, list[primitives.Trial]] = {}
    for trial, lines in (x for name in users().get(module, ()) for x in _traced(name)):
        for line in (number for home, number in lines if home == module):
            found.setdefault(line, []).append(trial)
    return found


@cache
def _tree(module: str) -> ast.Module:
    return ast.parse((FOLDER / f"{module}.py").read_text(encoding="utf-8"))


def definitions(module: str) -> Iterator[tuple[Any, ast.stmt]]:
    """Each function that a trial enters, and each constant that one reads, with what holds it."""
    owner = _module(module)
    for statement in _tree(module).body:
        if isinstance(statement, ast.ClassDef):
            methods = (x for x in statement.body if isinstance(x, ast.FunctionDef))
            yield from ((getattr(owner, statement.name), x) for x in methods if _trials(module, x))
        elif isinstance(statement, ast.FunctionDef | ast.Assign) and _trials(module, statement):
            yield owner, statement


def _trials(module: str, statement: ast.stmt, line: int = 0) -> list[primitives.Trial]:
    if isinstance(statement, ast.Assign):
        is_number = any(type(getattr(x, "value", "")) in (int, float) for x in ast.walk(statement))
        name = ast.unparse(statement.targets[0])
        names = (x for x in ast.walk(_tree(module)) if isinstance(x, ast.Name) and x.id == name)
        lines = [x.lineno for x in names if is_number]
    else:
        span = range(statement.lineno, (statement.end_lineno or 0) + 1)
        lines = [line] if line in reached(module) else [*span]
    return list({id(x): x for line in lines for x in reached(module).get(line, ())}.values())


@contextmanager
def planted(module: str, owner: Any, statement: ast.stmt) -> Iterator[None]:
    """A function's code is changed in place, since other modules hold the function itself."""
    scope = dict(vars(_module(module)))
    with running.quietly():
        exec(compile(ast.Module([statement], []), "<mutant>", "exec"), scope)  # noqa: S102
    if isinstance(statement, ast.FunctionDef):
        holder, name = inspect.unwrap(getattr(owner, statement.name)), "__code__"
        value = inspect.unwrap(scope[statement.name]).__code__
    else:
        assert isinstance(statement, ast.Assign)
        holder, name = owner, ast.unparse(statement.targets[0])
        value = scope[name]
    original = getattr(holder, name)
    setattr(holder, name, value)
    _forget()
    try:
        yield
    finally:
        setattr(holder, name, original)
        _forget()


@cache
def _judged(name: str) -> list[tuple[primitives.Trial, Any]]:
    """Calls with other entries and other sizes than the check's, and what the original gives."""
    random, found = Random(name), []

    def widen(values: Sequence[Any]) -> list[Any]:
        if any(type(x) is not int for x in values) or max(values) < 2:
            return list(values)
        return [random.randint(min(values), max(values) * 5 // 4 + 1) for _ in values]

    for seed in _JUDGED_SEEDS:
        with suppress(ValueError, LookupError), running.quietly():
            for trial in primitives.trials(name, seed, widen):
                with suppress(Exception):
                    found.append((trial, trial.result(trial.layouts[-1])))
    return found


def _differs(trial: primitives.Trial, original: Any) -> str | None:
    try:
        with running.quietly():
            text = trial.difference(trial.result(trial.layouts[-1]), original, _SLACK)
    except Exception as error:
        text = f"it raises {error!r}"
    return text and f"at {trial.name}{trial.call.text}, {text}"


def _fate(module: str, owner: Any, original: ast.stmt, edit: Edit) -> tuple[Fate, str]:
    trials = _trials(module, original, edit.line)
    judged = [x for name in dict.fromkeys(x.name for x in trials) for x in _judged(name)]
    try:
        with planted(module, owner, edit.statements[0]):
            # A spread of them first, since neighbours are alike.
            for trial in (x for start in range(8) for x in trials[start::8]):
                if trial.fault():
                    return Fate.REFUTED, ""
            wrong = next(filter(None, (_differs(*pair) for pair in judged)), None)
    except Exception as error:
        return Fate.MALFORMED, repr(error)
    return (Fate.WRONG, wrong) if wrong else (Fate.EQUIVALENT, "")


def _work(module: str, mutants: Sequence[tuple[Any, ast.stmt, Edit]], pipe: Connection) -> None:
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    for mutant in mutants:
        pipe.send(_fate(module, *mutant))


def _fates(module: str, mutants: list[tuple[Any, ast.stmt, Edit]]) -> list[tuple[Fate, str]]:
    """In a child, since a slip in a call of BLAS may crash, and one in a loop may never end."""
    fates, context = list[tuple[Fate, str]](), multiprocessing.get_context("fork")
    while len(fates) < len(mutants):
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(module, mutants[len(fates) :], theirs))
        child.start()
        theirs.close()
        with suppress(EOFError):
            while len(fates) < len(mutants) and ours.poll(_SECONDS_FOR_A_MUTANT):
                fates.append(ours.recv())
        child.kill()
        child.join()
        fates += [(Fate.REFUTED, "it crashes or hangs")] * (len(fates) < len(mutants))
    return fates


def support_results(module: str, most: int | None, seed: int) -> list[Result]:
    """For all the mutants of one file of the support code, or for a sample of them."""
    mutants = [(*found, edit) for found in definitions(module) for edit in edits([found[1]], ())]
    if most is not None:
        mutants = Random(f"{seed} {module}").sample(mutants, min(most, len(mutants)))
    pairs = zip(mutants, _fates(module, mutants), strict=True)
    return [Result(edit.description, "in support code", *fate) for (_, _, edit), fate in pairs]
