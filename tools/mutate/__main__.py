"""Mutates the built-in rules and their modules, and fails if a wrong mutant passes."""

import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random

import click

from vjpgen.cli import pipeline
from vjpgen.registry import registry

from .mutants import Fate
from .results import results_of

_SAMPLED_OF_EACH_RULE = 4  # a rule's mutants share the cost of printing and proving it


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice(list(registry.built_in_rules())), metavar="[RULE]..."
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
    rules, most = list(names or registry.built_in_rules()), None
    if sample:
        count = min(len(rules), math.ceil(sample / _SAMPLED_OF_EACH_RULE))
        rules, most = sorted(Random(seed).sample(rules, count)), math.ceil(sample / count)
    work = partial(results_of, most=most, seed=seed, folder=folder)
    counts: dict[str, Counter[Fate]] = {}
    with ExitStack() as stack:
        if jobs > 1:
            pool = ProcessPoolExecutor(jobs, initializer=pipeline.start_worker)
            stack.callback(pool.shutdown, cancel_futures=True)
        found = pool.map(work, rules) if jobs > 1 else map(work, rules)
        for name, results in zip(rules, found, strict=True):
            for x in results:
                counts.setdefault(x.kind, Counter())[x.fate] += 1
                if x.fate not in (Fate.REFUTED, Fate.MALFORMED):
                    why = f"\n    {x.why[:200]}" * bool(x.why)
                    click.echo(f"{x.fate.value}: {name}: {x.mutant}{why}")
    total = sum(counts.values(), Counter[Fate]())
    click.echo(f"\n{'':20}" + "".join(f"{x.value:>19}" for x in Fate))
    for kind, row in [*sorted(counts.items()), (f"all {total.total()}", total)]:
        click.echo(f"{kind:20}" + "".join(f"{row[x]:19}" for x in Fate))
    sys.exit(bool(total[Fate.WRONG]))


if __name__ == "__main__":
    main()
