"""The generator does not need its own output."""

import subprocess
from pathlib import Path

from commands import python

SCRIPT = """\
import sys
sys.modules["vjpgen.generated"] = None  # importing it fails, as after `rm -rf generated`
from click.testing import CliRunner
from vjpgen.cli.main import main

for command in sys.argv[1:]:
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    print(result.exit_code, result.stderr.strip())
"""
COMMANDS = ["gen", "gen --check", "verify", "list", "explain negative", "diff", "schema", "init"]
COMMANDS += ["audit -o page.html", "compile model.py:f -o f.py", "einsum i->i -o same.py"]


def test_only_export_needs_the_built_in_modules(here):
    subprocess.run(["git", "init"], check=True, capture_output=True)
    settings = "[tool.vjpgen]\nrules = 'r.yaml'\nreference = 'ops.md'\nfunctions.f = 'model.py:f'\n"
    Path("pyproject.toml").write_text(settings)
    Path("r.yaml").write_text("double: {inputs: [x], definition: 2 * x}\n")
    Path("model.py").write_text("def f(x):\n    return x * x\n")
    *others, export = python("-c", SCRIPT, *COMMANDS, "export exp -o ops").splitlines()
    assert [x.strip() for x in others] == ["0"] * len(COMMANDS)
    assert export.startswith("2 ") and "run `make codegen`" in export
    assert python("-c", "from generated import double; print(double.backward(1, 5))") == "2.0"
