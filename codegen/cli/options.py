"""The arguments and options that several commands take."""

from pathlib import Path

import click

from ..targets import TARGETS

FILE, FOLDER = (
    click.Path(dir_okay=False, path_type=Path),
    click.Path(file_okay=False, path_type=Path),
)
paths = click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
output_file = click.option("-o", "--output", required=True, type=FILE, metavar="FILE")
target = click.option(
    "--target", type=click.Choice(TARGETS), help="What the code runs on; by default numpy."
)
