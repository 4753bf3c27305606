"""Installed away from the checkout, vjpgen generates a user's rule, which then imports."""

import shutil
import subprocess
import venv
from pathlib import Path

import pytest
from commands import CUBE, ROOT, python

SOURCES = ["codegen", "generated", "rules", "templates", "pyproject.toml", "README.md", "LICENSE"]


def committed_copy(folder):
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works(here, source):
    copy = committed_copy(here / "copy")
    target = f"git+{copy.as_uri()}"
    if source == "wheel":
        python("-m", "build", "--wheel", "--no-isolation", "--outdir", here / "dist", copy)
        (target,) = (here / "dist").glob("*.whl")

    # The new environment borrows this one's libraries, but not its link to the checkout.
    venv.create(here / "env")
    executable = here / "env" / "bin" / "python"
    (packages,) = (here / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    python("-m", "pip", "install", *options, target, executable=executable)
    shutil.rmtree(copy)

    (here / "mine.yaml").write_text(CUBE + "mix: {inputs: [x], definition: cube(tanh(x))}\n")
    python(here / "env" / "bin" / "vjpgen", "gen", "mine.yaml", "-o", "ops", executable=executable)
    code = "from ops import cube; from vjpgen.generated import exp; import vjpgen"
    printed = python(
        "-c",
        f"{code}; print(cube.backward(1, 2), exp.backward(3, 0), vjpgen.__file__)",
        executable=executable,
    )
    assert printed == f"12.0 3.0 {packages / 'vjpgen' / '__init__.py'}"
