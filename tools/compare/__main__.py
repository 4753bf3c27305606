"""Compares outputs and gradients with PyTorch's, and fails where they disagree."""

import sys

import click

from ..calls.choice import chosen_ops
from .comparison import compare
from .peers import peer_of


def _cells(errors: list[float]) -> str:
    return f"{len(errors):9} " + (f"{max(errors):7.0e}" if errors else f"{'-':>7}")


@click.command()
@click.argument("ops", default="")
@click.option("--seed", default=0, help="Chooses the calls.")
@click.option("--verbose", is_flag=True, help="Show every disagreement and declined call.")
def main(ops: str, seed: int, verbose: bool) -> None:
    """OPS is names and rule files, with commas between; by default, every op."""
    try:
        rules = chosen_ops(ops)
    except LookupError as error:
        raise click.UsageError(str(error)) from None
    alone, failed = [], {}
    click.echo(f"{'op':34}  outputs   error gradients   error declined")
    for name, rule in sorted(rules.items()):
        if not (peer := peer_of(name)):
            alone.append(name)
            continue
        found = compare(rule, peer, seed)
        row = f"{name:34}{_cells(found.outputs)} {_cells(found.gradients)} {len(found.declined):8}"
        click.echo(row + "  DISAGREES" * bool(found.disagreements))
        for why in found.declined if verbose else ():
            click.echo(f"    {why}")
        if found.disagreements:
            failed[name] = found.disagreements
    for name, disagreements in failed.items():
        for disagreement in disagreements if verbose else disagreements[:1]:
            click.echo(f"\n{name}: {disagreement}")
    click.echo(f"\nPyTorch has no counterpart of: {', '.join(alone) or 'none'}.")
    compared = len(rules) - len(alone)
    click.echo(f"{compared - len(failed)} of {compared} ops agree with PyTorch.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
