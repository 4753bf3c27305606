"""Runs the `vjpgen` command, and code that uses its output."""

import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from vjpgen.cli.main import main

ROOT = Path(__file__).parents[1]
CUBE = "cube:\n  inputs: [x]\n  definition: x**3\n  backward: 3 * g * x**2\n"


def vjpgen(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def python(*args, executable=sys.executable, cwd=None, **environment):
    """What a new interpreter prints. It must succeed."""
    done = subprocess.run(
        [executable, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if "__pycache__" not in path.parts)
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in found if path.is_file()
    }
