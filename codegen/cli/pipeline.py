"""Takes each rule from its declaration to a verdict and a module, on all cores."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import click

from ..audit.examine import Outcome, examine, program_of
from ..registry.registry import load_rules
from ..registry.rule import Rule
from ..verify.deadline import OutOfTime, deadline
from ..verify.verdict import Report, Verdict
from ..verify.verify import OUT_OF_TIME
from . import fingerprints
from .cache import Cache, Entry

_FEWEST_FOR_WORKERS = 3
_CRASHED = Report(
    Verdict.UNDECIDED, detail="the process that verified it ended, perhaps for lack of memory"
)

# For the name of each rule to verify, its outcome in an earlier run.
Stale = Mapping[str, Entry | None]


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A proof makes millions of small objects that stay, so looking them over costs a fifth."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 50)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _entry(rule: Rule, earlier: Entry | None) -> Entry:
    try:
        with deadline(), _collecting_seldom():
            program = program_of(rule)
            fingerprint = fingerprints.of_program(program)
            unchanged = earlier and earlier.program == fingerprint
            outcome = earlier.outcome if earlier and unchanged else examine(program)
    except OutOfTime:
        return Entry("", "", Outcome(OUT_OF_TIME))
    return Entry(fingerprints.of_sources(rule), fingerprint, outcome)


_load_once = cache(load_rules)


def _in_worker(paths: tuple[Path, ...], name: str, earlier: Entry | None) -> Entry:
    return _entry(_load_once(paths)[name], earlier)  # rules hold closures, so cannot be sent


def _in_pool(paths: Sequence[Path], stale: Stale) -> Iterator[tuple[str, Entry]]:
    # Ctrl-C then ends a worker at once, with no traceback.
    quietly = (signal.SIGINT, signal.SIG_DFL)
    workers = min(len(stale), os.cpu_count() or 1, 16)
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=quietly)
    waiting = dict(stale)
    try:
        names = {pool.submit(_in_worker, tuple(paths), *task): task[0] for task in stale.items()}
        for future in as_completed(names):
            yield names[future], future.result()
            del waiting[names[future]]
    except BrokenProcessPool:
        if len(stale) == 1:
            yield next(iter(stale)), Entry("", "", Outcome(_CRASHED))
            return
        for name, earlier in waiting.items():  # alone, to learn which of them it was
            yield from _in_pool(paths, {name: earlier})
    finally:
        pool.shutdown(cancel_futures=True)


def outcomes(paths: Sequence[Path], store: Cache | None) -> list[tuple[Rule, Outcome]]:
    """Each rule in these files and folders, in the order of their names."""
    rules, found, stale = load_rules(paths), {}, {}
    for name, rule in rules.items():
        earlier = store.read(rule) if store else None
        if earlier and earlier.sources == fingerprints.of_sources(rule):
            found[name] = earlier.outcome
        else:
            stale[name] = earlier
    if len(stale) < _FEWEST_FOR_WORKERS:
        entries = ((name, _entry(rules[name], earlier)) for name, earlier in stale.items())
    else:
        entries = (pair for pair in _in_pool(paths, stale))
    hidden = not (stale and sys.stderr.isatty())
    with click.progressbar(
        entries, len(stale), "Verifying", hidden, show_pos=True, file=sys.stderr
    ) as progress:
        for name, entry in progress:
            found[name] = entry.outcome
            if store and entry.outcome.report.passes:
                store.write(rules[name], entry)
    return [(rule, found[name]) for name, rule in rules.items()]
