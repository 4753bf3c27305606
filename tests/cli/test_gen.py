"""`vjpgen gen`: what it writes, when it refuses, and what it leaves alone."""

from pathlib import Path

import pytest
from commands import CUBE, files_in, python, vjpgen

SHIFTED = "shifted:\n  inputs: [x]\n  definition: cube(x + 1)\n"
DOUBLE = "double:\n  inputs: [x]\n  definition: 2 * x\n"
WRONG = "wrong:\n  inputs: [x]\n  definition: x**2\n  backward: g * x\n"


@pytest.fixture
def rules(here, proofs_are_shared):
    path = here / "rules.yaml"
    path.write_text(CUBE + SHIFTED + DOUBLE)
    return path


def gen(*more):
    return vjpgen("gen", "rules.yaml", "-o", "ops", *more)


def test_the_output_is_a_package_that_needs_no_vjpgen(here):
    Path("rules.yaml").write_text(CUBE + SHIFTED + DOUBLE)
    assert gen().exit_code == 0
    code = "import sys; sys.modules['vjpgen'] = None; from ops import shifted"
    assert python("-c", f"{code}; print(shifted.backward(1.0, 2.0))") == "27.0"


def test_a_failing_rule_writes_nothing(rules):
    rules.write_text(CUBE + WRONG)
    result = gen()
    assert result.exit_code == 1
    assert result.stderr.startswith("rules.yaml:5:1: wrong: refuted: at x = ")
    assert not Path("ops").exists()


def test_a_failing_rule_leaves_earlier_output_as_it_was(rules):
    gen()
    before = files_in("ops")
    rules.write_text(CUBE.replace("3 * g", "2 * g"))
    assert gen().exit_code == 1
    assert files_in("ops") == before


def test_changing_a_rule_rewrites_just_what_depends_on_it(rules):
    gen()
    before = {path: path.stat().st_ino for path in Path("ops").rglob("*.py")}
    rules.write_text(CUBE.replace("3 * g * x**2", "g * x * x * 3") + SHIFTED + DOUBLE)
    gen()
    assert {x.name for x in before if x.stat().st_ino != before[x]} == {"cube.py", "shifted.py"}


@pytest.mark.parametrize("fault", ["missing", "edited", "orphaned", "rule changed"])
def test_check_finds_stale_output_and_writes_nothing(rules, fault):
    gen()
    assert gen("--check").exit_code == 0
    module = Path("ops/double.py")
    if fault == "missing":
        module.unlink()
    elif fault == "edited":
        module.write_text(module.read_text() + "# mine\n")
    else:
        rules.write_text(CUBE + SHIFTED + DOUBLE.replace("2", "4") * (fault != "orphaned"))
    before, result = files_in("ops"), gen("--check")
    assert (result.exit_code, files_in("ops")) == (1, before)
    assert f"{module}: stale" in result.stderr


def test_only_its_own_files_are_removed(rules):
    gen()
    Path("ops/notes.py").write_text("mine = 1\n")
    Path("ops/copy_of_double.py").write_bytes(Path("ops/double.py").read_bytes())
    rules.write_text(CUBE)
    assert gen().exit_code == 0
    found = {path.name for path in Path("ops").glob("*.py")}
    assert found == {"__init__.py", "cube.py", "notes.py", "copy_of_double.py"}


def test_a_users_file_is_never_replaced(rules):
    Path("ops").mkdir()
    Path("ops/cube.py").write_text("mine = 1\n")
    result = gen()
    assert result.exit_code == 2
    assert "did not write this" in result.stderr
    assert files_in("ops") == {"cube.py": b"mine = 1\n"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left", "ops")])
def test_an_interrupted_run_leaves_no_half_written_file(rules, monkeypatch, failure):
    gen()
    before, write, written = files_in("ops"), Path.write_bytes, []
    rules.write_text(CUBE.replace("3 * g", "g * 3") + SHIFTED + DOUBLE.replace("2", "4"))

    def failing(path, content):
        written.append(path)
        write(path, content[:50] if len(written) == 2 else content)
        if len(written) == 2:
            raise failure

    monkeypatch.setattr(Path, "write_bytes", failing)
    assert gen().exit_code != 0
    assert files_in("ops") == before


def test_the_bytes_do_not_depend_on_hash_seed_locale_or_directory(here):
    (here / "größe.yaml").write_text("größe: {inputs: [é], definition: é * é}", encoding="utf-8")
    # `make stale` shows the same of the built-in rules, under a new hash seed each time.
    (here / "more.yaml").write_text(
        "layer: {inputs: {x: m n, w: n k, b: k}, definition: tanh(x @ w + b)}\n"
        "pick: {inputs: [x, y], params: {first: true}, definition: x * y if first else x - y}\n"
    )
    paths = [here / "größe.yaml", here / "more.yaml"]
    command = ("-m", "vjpgen", "gen", *paths, "-o")
    python(*command, here / "a", PYTHONHASHSEED="1", LC_ALL="C.UTF-8")
    python(*command, here / "b", cwd=here.parent, PYTHONHASHSEED="2", LC_ALL="C")
    assert len(files_in("a")) > 5
    assert files_in("a") == files_in("b")


def test_settings_come_from_the_nearest_pyproject(rules, monkeypatch):
    Path("pyproject.toml").write_text('[tool.vjpgen]\nrules = "rules.yaml"\noutput = "src/ops"\n')
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    assert vjpgen("gen").exit_code == 0
    assert Path("../src/ops/cube.py").exists()


def test_generating_part_of_a_project_keeps_its_other_modules(rules):
    Path("more.yaml").write_text(DOUBLE.replace("double", "twice"))
    Path("pyproject.toml").write_text('[tool.vjpgen]\nrules = ["rules.yaml", "more.yaml"]\n')
    vjpgen("gen")
    before = files_in("generated")
    assert vjpgen("gen", "more.yaml").exit_code == 0
    assert files_in("generated") == before


@pytest.mark.parametrize(
    ("settings", "args", "message"),
    [
        ("", [], "Give a PATH"),
        ("", ["absent.yaml"], "absent.yaml:1:1: there is no such file"),
        ("", ["pyproject.toml"], "a rule file ends in"),
        ("", ["."], "there are no rules here"),
        ("[tool.vjpgen]\nrule = 'x'", [], "pyproject.toml:2:1: [tool.vjpgen] has no key 'rule'"),
        ("[tool.vjpgen]\nrules = 3", [], "must be a path or a list"),
        ("[tool", [], "not valid TOML"),
    ],
)
def test_bad_usage_exits_with_2(here, settings, args, message):
    Path("pyproject.toml").write_text(settings)
    result = vjpgen("gen", *args)
    assert result.exit_code == 2
    assert message in result.stderr
