"""Checks a module's Numba kernels against its NumPy code, and audits their accuracy."""

import hashlib
import linecache
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..passes.program import Program
from ..support.arrays import Array
from ..targets.numba.forms import REAL, ROW_LENGTH, Form
from ..targets.numba.module import additions, kernels_of
from ..targets.numba.rule_kernels import RuleKernels
from ..targets.numpy.module import render_module
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.evidence import from_evidence
from ..verify.verdict import Report
from ..verify.verify import verification
from .accuracy import with_accuracy
from .examine import Outcome, shipped
from .running import Loaded, quietly, spread

_FUNCTIONS = ("forward", "vjp", "backward")
# Rows shorter and longer than a vector, and enough of them to be run in parts.
_SIZES = ((3, 6, 2), (5, 42, 3), (2100, 132, 1))
_SPECIAL = (0.0, -0.0, 1.0, -1.0, 1e-30, -1e30, 1e30, np.inf, -np.inf, np.nan)
_NO_KERNELS = "For the target numba, every call runs this NumPy code"


class _Native(Loaded):
    """Counts the calls that kernels answer. Their text is compiled as it stands."""

    def __init__(self, text: str) -> None:
        file = f"<module {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
        linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
        super().__init__(text, file, watches=False)
        self.answers = 0
        for name in (f"_{x}_in_kernels" for x in _FUNCTIONS):
            self.namespace[name] = self._counting(self.namespace[name])

    def _counting(self, function: Any) -> Any:
        def counted(*args: Any) -> Any:
            found = function(*args)
            self.answers += found is not None
            return found

        return counted


def _calls(program: Program, form: Form) -> Iterator[Case]:
    """Some have entries between 0 and 1, for a rule whose domain is narrow."""
    rng, rule = np.random.default_rng(0), program.rule
    first = next(iter(form.operands.values()))
    for dtype in (np.float32, np.float64):
        for (rows, length, depth), style in [
            *((x, "plain") for x in _SIZES),
            (_SIZES[1], "unit"),
            (_SIZES[1], "special"),
        ]:
            full = {1: (rows * length,), 2: (rows, length), 3: (rows, length, max(depth, 2))}
            shape = full.get(first.known.rank or 0, (2, 3, 4, 5)[: first.known.rank])
            call = {x: y.default for x, y in rule.params.items()} | dict(form.fixed)
            for name, value in form.fixed.items():
                is_axis = form.leading and value == 0 and rule.params[name].kind.name == "AXIS"
                call[name] = (length,) if value is ROW_LENGTH else 1 if is_axis else value
            for name, operand in form.operands.items():
                rank, is_number = operand.known.rank or 0, operand.known.is_python
                if is_number and not isinstance(call[name], int | float):
                    call[name] = 2 if operand.known.is_integer else 0.5
                elif not is_number and operand.known.dtype != REAL:
                    call[name] = rng.integers(shape[-1], size=shape[:rank])
                elif not is_number:
                    call[name] = _entries(rng, shape[len(shape) - rank :], style).astype(dtype)
            yield call


def _entries(rng: np.random.Generator, shape: tuple[int, ...], style: str) -> Array:
    found = np.asarray(
        rng.uniform(0.02, 0.98, shape) if style == "unit" else 3 * rng.standard_normal(shape)
    )
    if style == "special":
        places = rng.integers(
            min(found.size, math.prod(shape[1:]) * 3 if shape[1:] else found.size),
            size=2 * len(_SPECIAL),
        )
        found.flat[places] = _SPECIAL * 2
    return found


def _results(module: Loaded, args: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    out, pullback = module["vjp"](*args, **keywords)
    g = np.random.default_rng(1).standard_normal(np.shape(out)).astype(out.dtype)
    gradients = pullback(g), module["backward"](g, *args, **keywords)
    each = (x for found in gradients for x in (found if isinstance(found, tuple) else [found]))
    return [out, module["forward"](*args, **keywords), *each]


def _are_close(mine: Array, theirs: Array) -> bool:
    """To half the digits, of the entry or of the usual size of the entries."""
    if (mine.shape, mine.dtype) != (theirs.shape, theirs.dtype):
        return False
    sizes, digits = np.abs(theirs[np.isfinite(theirs)]), np.sqrt(np.finfo(theirs.dtype).eps)
    usual = min(np.quantile(sizes, 0.9), 1e6) if sizes.size else 0
    return np.allclose(mine, theirs, digits, digits * usual, equal_nan=True)


def _agrees(program: Program, own: RuleKernels, native: _Native, plain: Loaded) -> bool:
    """Whether the kernels answered in both precisions, and always as NumPy's code does."""
    answered = set[Any]()
    for call in _calls(program, own.form):
        args, keywords = spread(program.rule, call)
        try:
            expected = _results(plain, args, keywords)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            continue
        before = native.answers
        if not all(map(_are_close, _results(native, args, keywords), expected)):
            return False
        answered.update([expected[0].dtype] * (native.answers - before == len(_FUNCTIONS)))
    return len(answered) == 2


def _note(kernels: Sequence[RuleKernels], report: Report, answers: int) -> str:
    count = f"{len(kernels)} form{'s' * (len(kernels) > 1)} of call"
    audit = f"was run again on this text, and kernels answered {answers} of its calls"
    return (
        f"For the target numba, kernels take {count}, which `_forward_in_kernels` lists. They "
        "are not proved: each was compiled, and tested in float32 and float64 against the NumPy "
        "code of the proved graph, on short, long and threaded arrays and at zeros, infinities "
        "and NaN. The audit of accuracy "
        f"{audit if answers and report.worst_errors else 'did not reach them'}. "
        "Any other call, and `jvp`, runs the NumPy code."
    )


@quietly()
def with_kernels(program: Program, outcome: Outcome) -> Outcome:
    """The module for the target `numba`. A kernel that fails a check is left out."""
    if outcome.module is None:
        return outcome
    program, report = shipped(program, outcome.report), outcome.report
    rule, evidence = program.rule, "" if report.found else outcome.evidence

    def loaded(kernels: Sequence[RuleKernels]) -> _Native:
        return _Native(render_module(program, report, additions(rule, kernels, "")).text)

    kernels, note = kernels_of(program), f"{_NO_KERNELS}."
    if kernels:
        native, plain = loaded(kernels), Loaded(outcome.module.text)
        kernels = [x for x in kernels if _agrees(program, x, native, plain)]
    if kernels:
        subject, native = Subject(program), loaded(kernels)
        found = from_evidence(subject, evidence) or verification(subject)
        audit = with_accuracy(report, found.subject, found.cases, native)
        is_accurate = audit.passes and audit.accuracy is report.accuracy
        note = (
            _note(kernels, audit, native.answers)
            if is_accurate
            else f"{_NO_KERNELS}, which is more accurate than its kernels."
        )
        kernels *= is_accurate
    return replace(outcome, module=render_module(program, report, additions(rule, kernels, note)))
