"""Mutates the built-in rules and their modules, and fails if a wrong mutant passes."""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random

import click

from vjpgen.registry.registry import built_in_rules

from .mutants import SOURCE, Fate, fate, mutants


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(built_in_rules())), metavar="[RULE]...")
@click.option("--sample", type=click.IntRange(1), help="Try only this many mutants.")
@click.option("--seed", default=0, help="Chooses the sample.")
@click.option("--jobs", default=os.cpu_count(), type=click.IntRange(1))
def main(names: tuple[str, ...], sample: int | None, seed: int, jobs: int) -> None:
    """Print each mutant that is neither refuted nor malformed, and then the counts."""
    rules = list(names or built_in_rules())
    if sample and sample < len(rules):  # listing a rule's mutants means rendering its module
        rules = sorted(Random(seed).sample(rules, sample))
    chosen = [mutant for name in rules for mutant in mutants(name)]
    if sample and sample < len(chosen):
        chosen = [chosen[i] for i in sorted(Random(seed).sample(range(len(chosen)), sample))]
    counts: dict[str, Counter[Fate]] = {}
    with ProcessPoolExecutor(jobs) as pool:
        for mutant, (found, why) in zip(chosen, pool.map(fate, chosen, chunksize=6), strict=True):
            kind = "in a module's text" if mutant.key == SOURCE else mutant.edit.kind
            counts.setdefault(kind, Counter())[found] += 1
            if found not in (Fate.REFUTED, Fate.MALFORMED):
                click.echo(f"{found.value}: {mutant}" + f"\n    {why[:200]}" * bool(why))
    total = sum(counts.values(), Counter[Fate]())
    click.echo(f"\n{'':20}" + "".join(f"{x.value:>19}" for x in Fate))
    for kind, row in [*sorted(counts.items()), (f"all {len(chosen)}", total)]:
        click.echo(f"{kind:20}" + "".join(f"{row[x]:19}" for x in Fate))
    sys.exit(bool(total[Fate.WRONG]))


if __name__ == "__main__":
    main()
