"""vjpgen in a user's repository: `init`, the settings, compiled functions and `export`."""

import runpy
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, files_in, python, vjpgen
from ruamel.yaml import YAML

WITHOUT_VJPGEN = "import sys; sys.modules['vjpgen'] = None; "
SETTINGS = """\
[tool.vjpgen]
export = ["square"]
[tool.vjpgen.functions]
slope = "models/fit.py:loss"
both = {source = "models/fit.py:loss", wrt = ["w", "b"], shapes = {w = ""}, jvp = true}
"""
MODEL = """\
from generated import double, square
from scales import SCALE

def loss(w, b):
    return SCALE * square.forward(double.forward(w)) + b
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def project(here):
    write({"pyproject.toml": SETTINGS, "models/fit.py": MODEL, "models/scales.py": "SCALE = 5"})
    write({"rules/r.yaml": "double: {inputs: [x], definition: 2 * x}"})
    result = vjpgen("gen")
    assert result.output.startswith("1 rule passed; 2 functions compiled; 4 modules in generated")


def stale():
    before, result = files_in("."), vjpgen("gen", "--check")
    assert (result.exit_code, files_in(".")) == (int(bool(result.stderr)), before)
    return sorted(Path(x.split(": stale")[0]).stem for x in result.stderr.splitlines()[:-1])


def test_after_init_the_bare_commands_and_the_hooks_work(here):
    assert vjpgen("init").exit_code == 0
    assert vjpgen("verify").stdout.startswith("huber: proved")
    check, gen = (shlex.split(x["entry"])[1:] for x in YAML().load(ROOT / ".pre-commit-hooks.yaml"))
    assert [vjpgen(*x).exit_code for x in (check, gen, check)] == [1, 0, 0]
    before = files_in(".")
    assert (vjpgen("init").exit_code, files_in(".")) == (0, before)


@pytest.mark.parametrize(
    "text",
    ["[project]\nname = 'é'  # mine", "\ufeff[tool.ruff]\r\nfix = true\r\n", "tool.x.y = 1\n", ""],
)
def test_init_keeps_what_pyproject_holds(here, text):
    Path("pyproject.toml").write_bytes(text.encode())
    assert vjpgen("init", "--rules", "my rules", "-o", "src/ops").exit_code == 0
    after = Path("pyproject.toml").read_bytes().decode()
    assert after.startswith(text) and after.count("\r") == after.count("\n") * ("\r" in text)
    settings = tomllib.loads(after.lstrip("\ufeff"))["tool"]["vjpgen"]
    assert settings == {"rules": ["my rules"], "output": "src/ops"}
    assert vjpgen("list").stdout.startswith("huber(")


@pytest.mark.parametrize("text", ["tool = {ruff = {}}", "[project"])
def test_init_leaves_alone_a_file_that_it_cannot_add_to(here, text):
    write({"pyproject.toml": text})
    assert (vjpgen("init").exit_code, files_in(".")) == (2, {"pyproject.toml": text.encode()})


def test_init_adds_no_sample_to_rules_that_are_there(here):
    write({"rules/huber.yaml": "# mine"})
    assert (vjpgen("init").exit_code, files_in("rules")) == (0, {"huber.yaml": b"# mine"})


def test_functions_are_compiled_with_their_options(project, monkeypatch):
    code = "from generated import slope, both; print(slope.grad(3, 1), *both.jvp((1, 1), 3, 1))"
    assert python("-c", WITHOUT_VJPGEN + code) == "120.0 181.0 121.0"
    monkeypatch.chdir("models")
    assert stale() == []


def test_check_finds_what_is_stale_and_gen_mends_it(project):
    write({"models/scales.py": "SCALE = 6"})
    assert stale() == ["both", "slope"]
    write({"models/scales.py": "SCALE = 5", "generated/slope.py": "# mine"})
    assert stale() == ["slope"]
    Path("generated/slope.py").unlink()
    write({"pyproject.toml": SETTINGS.partition("both")[0]})
    write({"generated/square.py": Path("generated/square.py").read_text() + "\n"})
    assert stale() == ["both", "slope", "square"]
    assert (vjpgen("gen").exit_code, stale()) == (0, [])
    assert not Path("generated/both.py").exists()


def test_a_changed_rule_reaches_its_functions_in_one_run(project):
    write({"rules/r.yaml": "double: {inputs: [x], definition: 3 * x}"})
    assert vjpgen("gen", "rules", "-o", "generated").exit_code == 0
    assert python("-c", "from generated import slope; print(slope.grad(3, 1))") == "270.0"


def test_functions_keep_their_own_neighbours_and_need_no_rules(here):
    write({"pyproject.toml": "[tool.vjpgen.functions]\na = 'a/f.py:f'\nb = 'b/f.py:f'"})
    for name, scale in ("a2", "b3"):
        write({f"{name}/f.py": "from scales import SCALE\ndef f(x):\n    return SCALE * x"})
        write({f"{name}/scales.py": f"SCALE = {scale}"})
    assert vjpgen("gen").exit_code == 0
    assert python("-c", "from generated import a, b; print(a.grad(1), b.grad(1))") == "2.0 3.0"
    assert "this project has no rules" in vjpgen("verify").stderr


def test_the_output_may_lie_among_the_rules(here):
    write({"pyproject.toml": "[tool.vjpgen]\nrules = '.'\nexport = 'exp'"})
    assert [vjpgen("gen").exit_code, vjpgen("gen", "--check").exit_code] == [0, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("output = 1", "2:1: `output` must be a path"),
        ("output = ", "2:10: this is not valid TOML"),
        (
            "export = ['sofmax']",
            "2:1: there is no built-in module 'sofmax'; did you mean 'softmax'",
        ),
        ("functions = ['f.py:f']", "2:1: `functions` must be a table"),
        ("functions.f = 'f.py'", '2:11: `source` must be "FILE.py:FUNCTION"'),
        (
            "[tool.vjpgen.functions.f]\nsource = 'f.py:f'\nwtr = 'x'",
            "4:1: [tool.vjpgen.functions.f] has no key 'wtr'",
        ),
        ("functions.'../f' = 'f.py:f'", "2:11: '../f' names a module"),
        ("export = ['exp']\nfunctions.Exp = 'f.py:f'", "3:11: an exported built-in and a function"),
    ],
)
def test_a_bad_setting_is_located(here, settings, message):
    write({"pyproject.toml": f"[tool.vjpgen]\n{settings}\n"})
    result = vjpgen("gen")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"pyproject.toml:{message}")


def test_exports_add_up_and_run_without_vjpgen(here):
    assert vjpgen("export", "square", "-o", "app/ops").exit_code == 0
    assert not Path("app/ops/_support/lapack.py").exists()
    assert vjpgen("export", "solve_triangular", "-o", "app/ops").exit_code == 0
    code = "from app.ops import square as a, solve_triangular as b; "
    code += "print(a.backward(1, 3), *b.backward([1], [[2]], [4]))"
    assert python("-c", WITHOUT_VJPGEN + code) == "6.0 [[-1.]] [0.5]"
    assert vjpgen("export", "square", "-o", "app/ops", "--check").exit_code == 0
    Path("app/ops/_support/calls.py").unlink()
    assert vjpgen("export", "square", "-o", "app/ops", "--check").exit_code == 1


def test_every_module_can_be_exported_and_imported(here):
    names = [x.stem for x in (ROOT / "generated").glob("[a-z]*.py")]
    assert vjpgen("export", *names, "-o", "ops").exit_code == 0
    python("-c", WITHOUT_VJPGEN + f"from ops import {', '.join(names)}")


@pytest.mark.parametrize(
    ("name", "message"),
    [("../cli/main", "no built-in module"), ("_support", "no built-in"), ("exp", "did not write")],
)
def test_export_refuses(here, name, message):
    write({"ops/exp.py": "mine = 1"})
    result = vjpgen("export", name, "-o", "ops")
    assert (result.exit_code, files_in("ops")) == (2, {"exp.py": b"mine = 1"})
    assert message in result.stderr


CUBED = "import numpy as np\n\ndef loss(w):\n    return np.sum(w**3)\n"
METHODS = ("forward", "vjp", "backward", "grad", "value_and_grad", "jvp", "hvp")


def methods_of(path):
    namespace = runpy.run_path(path)
    return {name: namespace[name] for name in METHODS if name in namespace}


def test_only_writes_just_the_functions_that_it_names(here):
    write({"fit.py": CUBED})
    w = np.array([1.0, -2.0])
    assert vjpgen("compile", "fit.py:loss", "--only", "value_and_grad", "-o", "a.py").exit_code == 0
    ((name, function),) = methods_of("a.py").items()
    value, gradient = function(w)
    assert (name, value, gradient.tolist()) == ("value_and_grad", -7, [3, 12])
    assert vjpgen("compile", "fit.py:loss", "--only", "hvp, grad", "-o", "a.py").exit_code == 0
    found = methods_of("a.py")
    assert (list(found), found["grad"](w).tolist()) == (["grad", "hvp"], [3, 12])


def test_the_setting_only_does_the_same_and_counts_for_staleness(here):
    settings = '[tool.vjpgen.functions]\nslope = {source = "fit.py:loss", only = ["grad"]}\n'
    write({"fit.py": CUBED, "pyproject.toml": settings})
    assert vjpgen("gen").exit_code == 0
    ((name, function),) = methods_of("generated/slope.py").items()
    assert (name, function(np.array([2.0])).tolist(), stale()) == ("grad", [12], [])
    write({"pyproject.toml": settings.replace('"grad"', '"vjp"')})
    assert stale() == ["slope"]


@pytest.mark.parametrize(("name", "hint"), [("gard", "'grad'"), ("", "choose from")])
def test_only_refuses_a_name_that_is_no_function(here, name, hint):
    settings = f'[tool.vjpgen.functions]\nslope = {{source = "fit.py:loss", only = ["{name}"]}}\n'
    write({"fit.py": CUBED, "pyproject.toml": settings})
    for command in (["compile", "fit.py:loss", "--only", name, "-o", "slope.py"], ["gen"]):
        result = vjpgen(*command)
        assert (result.exit_code, [*here.rglob("slope.py")]) == (2, [])
        assert f"'{name}'" in result.stderr and hint in result.stderr
