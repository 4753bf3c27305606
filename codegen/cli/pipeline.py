"""Takes each rule from its declaration to a verdict and a module, on all cores."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

import click

from ..code_checks.examine import Outcome, examine, outcome_of, program_of
from ..code_checks.native import with_kernels
from ..registry.registry import load_rules
from ..registry.rule import Rule
from ..verify.deadline import OutOfTime, deadline
from ..verify.verdict import Report, Verdict
from ..verify.verify import OUT_OF_TIME
from . import fingerprints
from .cache import Cache, Entry

_FEWEST_FOR_WORKERS = 3
_BATCHES_FOR_EACH_WORKER = 20  # neighbours share steps, which only one process remembers
_CRASHED = Report(
    Verdict.UNDECIDED, detail="the process that verified it ended, perhaps for lack of memory"
)

# For the name of each rule to verify, its outcome in an earlier run.
Stale = Mapping[str, Entry | None]


def _entry(rule: Rule, earlier: Entry | None, target: str) -> Entry:
    try:
        with deadline():
            program = program_of(rule)
            proof = fingerprints.of_proof(program)
            code = fingerprints.of_code(program, proof)
            evidence = earlier.outcome.evidence if earlier and earlier.proof == proof else ""
            # Its prose may be new. The key does not cover the text of formulas that were found.
            if earlier and earlier.code == code and not earlier.outcome.report.found:
                outcome = outcome_of(program, earlier.outcome.report, evidence)
            else:
                outcome = examine(program, evidence)
    except OutOfTime:
        return Entry(Outcome(OUT_OF_TIME))
    outcome = with_kernels(program, outcome) if target == "numba" else outcome
    return Entry(outcome, fingerprints.of_sources(rule), code, proof)


_load_once = cache(load_rules)


def _in_worker(paths: tuple[Path, ...], batch: Stale, target: str) -> dict[str, Entry]:
    rules = _load_once(paths)  # they hold closures, so cannot be sent
    return {name: _entry(rules[name], earlier, target) for name, earlier in batch.items()}


def start_worker() -> None:
    """Ctrl-C ends a worker at once, with no traceback, and so does the end of its parent."""

    def follow_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # what a worker inherits is never garbage
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=follow_the_parent, daemon=True).start()


def usable_cores() -> int:
    """A container may be given few of its machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _heavy_first(rule: Rule) -> tuple[int, str, int]:
    """Arguments multiply the cases. Rules of one file stay together, since they share steps."""
    return -len(rule.arguments), rule.position.file, rule.position.line


def _in_pool(paths: Sequence[Path], stale: Stale, target: str) -> Iterator[tuple[str, Entry]]:
    workers, waiting, tasks = min(len(stale), usable_cores(), 16), dict(stale), [*stale.items()]
    pool = ProcessPoolExecutor(workers, initializer=start_worker)
    size = len(stale) // (workers * _BATCHES_FOR_EACH_WORKER) + 1
    batches = (dict(tasks[start : start + size]) for start in range(0, len(tasks), size))
    try:
        for future in as_completed(
            [pool.submit(_in_worker, tuple(paths), x, target) for x in batches]
        ):
            for name, entry in future.result().items():
                yield name, entry
                del waiting[name]
    except BrokenProcessPool:
        if len(stale) == 1:
            yield next(iter(stale)), Entry(Outcome(_CRASHED))
            return
        for name, earlier in waiting.items():  # alone, to learn which of them it was
            yield from _in_pool(paths, {name: earlier}, target)
    finally:
        pool.shutdown(cancel_futures=True)


def outcomes(
    paths: Sequence[Path], store: Cache | None, target: str = "numpy"
) -> list[tuple[Rule, Outcome]]:
    """Each rule in these files and folders, in the order of their names."""
    return outcomes_of(load_rules(paths), store, paths, target)


def outcomes_of(
    rules: Mapping[str, Rule],
    store: Cache | None,
    paths: Sequence[Path] | None,
    target: str = "numpy",
) -> list[tuple[Rule, Outcome]]:
    """Other processes share the work if they are given the paths to load these rules from."""
    found, stale = {}, {}
    for name, rule in rules.items():
        earlier = store.read(rule, target) if store else None
        if earlier and earlier.sources == fingerprints.of_sources(rule):
            found[name] = earlier.outcome
        else:
            stale[name] = earlier
    if paths is None or len(stale) < _FEWEST_FOR_WORKERS:
        entries = ((name, _entry(rules[name], earlier, target)) for name, earlier in stale.items())
    else:
        order = sorted(stale, key=lambda name: _heavy_first(rules[name]))
        entries = (pair for pair in _in_pool(paths, {name: stale[name] for name in order}, target))
    hidden = not (stale and sys.stderr.isatty())
    with click.progressbar(
        entries, len(stale), "Verifying", hidden, show_pos=True, file=sys.stderr
    ) as progress:
        for name, entry in progress:
            found[name] = entry.outcome
            if store and entry.outcome.report.passes:
                store.write(rules[name], target, entry)
    return [(rule, found[name]) for name, rule in rules.items()]
