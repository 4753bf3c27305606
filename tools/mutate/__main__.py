"""Mutates the built-in rules, their modules and the support code. Fails if a wrong one passes."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random

import click

from vjpgen.cli import pipeline
from vjpgen.registry import registry

from . import support
from .mutants import Fate
from .results import Result, results_of

_SAMPLED_OF_EACH_RULE = 4  # a rule's mutants share the cost of printing and proving it
# A file's mutants share the cost of tracing the calls of each primitive that uses it.
_OF_EACH_FILE, _MOST_USERS_IN_A_SAMPLE = 7, 12
_ALL_SUPPORT = "support"
_NAMES = [*registry.built_in_rules(), _ALL_SUPPORT, *(x.name for x in support.FOLDER.glob("*.py"))]

Named = tuple[str, list[Result]]


def _of_support(files: Sequence[str], sample: int | None, seed: int) -> Iterator[Named]:
    chosen = [x.removesuffix(".py") for x in files] or list(support.users())
    if sample and not files:
        quick = [x for x in chosen if len(support.users()[x]) <= _MOST_USERS_IN_A_SAMPLE]
        chosen = Random(seed).sample(quick, min(len(quick), math.ceil(sample / _OF_EACH_FILE)))
    most = sample and math.ceil(sample / len(chosen))
    return ((f"{x}.py", support.support_results(x, most, seed)) for x in chosen)


def _of_rules(
    names: Sequence[str], sample: int | None, seed: int, jobs: int, folder: Path | None
) -> Iterator[Named]:
    rules, most = list(names or registry.built_in_rules()), None
    if sample:
        count = min(len(rules), math.ceil(sample / _SAMPLED_OF_EACH_RULE))
        rules, most = sorted(Random(seed).sample(rules, count)), math.ceil(sample / count)
    work = partial(results_of, most=most, seed=seed, folder=folder)
    with ExitStack() as stack:
        if jobs > 1:
            pool = ProcessPoolExecutor(jobs, initializer=pipeline.start_worker)
            stack.callback(pool.shutdown, cancel_futures=True)
        yield from zip(rules, pool.map(work, rules) if jobs > 1 else map(work, rules), strict=True)


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice(_NAMES), metavar="[RULE | FILE.py | support]..."
)
@click.option("--sample", type=click.IntRange(1), help="Try only about this many mutants.")
@click.option("--seed", default=0, help="Chooses the sample.")
@click.option("--jobs", default=pipeline.usable_cores(), type=click.IntRange(1))
@click.option(
    "--results",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each rule's results in this folder, and go on from those that are there.",
)
def main(
    names: tuple[str, ...], sample: int | None, seed: int, jobs: int, folder: Path | None
) -> None:
    """Print each mutant that is neither refuted nor malformed, and then the counts."""
    if sample and folder:
        raise click.UsageError("--results keeps whole rules, so it does not go with --sample.")
    files = [x for x in names if x.endswith(".py")]
    rules = [x for x in names if x not in (*files, _ALL_SUPPORT)]
    has_rules, has_support = bool(rules or not names), len(rules) < len(names) or not names
    sample = sample and math.ceil(sample / (has_rules + has_support))
    counts: dict[str, Counter[Fate]] = {}
    for name, results in chain(
        _of_rules(rules, sample, seed, jobs, folder) if has_rules else (),
        _of_support(files, sample, seed) if has_support else (),
    ):
        for x in results:
            counts.setdefault(x.kind, Counter())[x.fate] += 1
            if x.fate not in (Fate.REFUTED, Fate.MALFORMED):
                why = f"\n    {x.why[:400]}" * bool(x.why)
                click.echo(f"{x.fate.value}: {name}: {x.mutant}{why}")
    total = sum(counts.values(), Counter[Fate]())
    click.echo(f"\n{'':20}" + "".join(f"{x.value:>19}" for x in Fate))
    for kind, row in [*sorted(counts.items()), (f"all {total.total()}", total)]:
        click.echo(f"{kind:20}" + "".join(f"{row[x]:19}" for x in Fate))
    sys.exit(bool(total[Fate.WRONG]))


if __name__ == "__main__":
    main()
