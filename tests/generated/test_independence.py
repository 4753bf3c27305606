"""Generated code needs nothing of the generator."""

import shutil
import subprocess
import sys
from pathlib import Path

import vjpgen.generated


def run(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_a_module_loads_only_numpy(tmp_path):
    loaded = run("from vjpgen.generated import softmax; import sys; print(*sys.modules)", tmp_path)
    packages = {name.partition(".")[0] for name in loaded}
    assert "numpy" in packages
    assert packages.isdisjoint({"sympy", "jinja2", "ruamel", "yaml", "black", "pydantic", "scipy"})
    assert all(name.startswith("vjpgen.generated") for name in loaded if name.startswith("vjpgen."))


def test_a_copy_runs_without_vjpgen(tmp_path):
    source = Path(vjpgen.generated.__file__).parent
    shutil.copytree(source, tmp_path / "copied", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
import importlib, pkgutil, sys
sys.modules["vjpgen"] = None  # so importing it fails
import copied
for found in pkgutil.iter_modules(copied.__path__):
    importlib.import_module(f"copied.{found.name}")
print(copied.einsum.backward(1.0, "i,i", [1.0, 2.0], [3.0, 4.0], wrt=0).sum())
print(copied.solve_triangular.backward([1.0], [[2.0]], [1.0], wrt="a").item())
"""
    assert run(script, tmp_path) == ["7.0", "-0.25"]
