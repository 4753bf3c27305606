"""Rule files: what a mistake is told, and what different spellings mean."""

from pathlib import Path

import pytest
from commands import CUBE, files_in, python, vjpgen

OP = "op:\n  inputs: [x]\n"
DECORATED = "import numpy as np\nimport vjpgen\n\n@vjpgen.rule(inputs=['x'])\ndef op(x):\n"


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        (OP + "  defnition: x\n", "3:3", "did you mean 'definition'?"),
        (OP, "1:1", "the key 'definition' is missing"),
        (OP + "  definition: tanhh(x)\n", "3:15", "did you mean 'tanh'?"),
        (OP + "  definition: 1 + x ^ 2\n", "3:15", "write '**'"),
        (OP + "  definition: |\n    y = x\n    y + zz\n", "5:9", "unknown name 'zz'"),
        (OP + "  definition: x +\n", "3:18", "not valid Python"),
        (OP + "  definition: unique(x)\n", "3:15", "'unique' is not supported"),
        (OP + "  definition: __import__('os')\n", "3:15", "unknown name"),
        (OP + "  definition: arange(x)\n", "3:15", "write the rule's `backward`"),
        (OP + "  definition: max(x, 0.0)\n", "3:22", "use maximum"),
        (OP + "  definition: arange(x)\n", "3:15", "no gradient rule for this use of"),
        (OP + "  definition: x\n  backward: {y: g}\n", "4:14", "'y' is not an input"),
        ("op:\n  inputs: [x, y]\n  definition: x\n  backward: {x: g}\n", "4:3", "'y' is missing"),
        ("op:\n  inputs: [g]\n  definition: g\n", "2:12", "stands for the cotangent"),
        ("op:\n\tinputs: [x]\n", "2:1", "tab"),
        (CUBE + CUBE, "5:1", "duplicate key"),
        ("a: {inputs: [x], definition: b(x)}\nb: {inputs: [x], definition: a(x)}", "1:1", "cycle"),
        ("../up: {inputs: [x], definition: x}", "1:1", "must be a Python name"),
        ("vjpgen: 2\n" + CUBE, "1:9", "reads version 1"),
        ("- x\n", "1:1", "maps names to rules"),
    ],
)
def test_a_mistake_in_yaml_is_located(here, text, place, cause):
    Path("r.yaml").write_text(text)
    result = vjpgen("gen", "r.yaml", "-o", "ops")
    assert result.exit_code == 2
    assert any(x.startswith(f"r.yaml:{place}: ") and cause in x for x in result.stderr.splitlines())
    assert not Path("ops").exists()


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        (DECORATED + "    return np.unique(x)\n", "6:12", "'unique' is not supported"),
        (DECORATED + "    while x:\n        pass\n", "6:5", "cannot hold `while x:`"),
        ("import absent_module\n", "1:1", "ModuleNotFoundError"),
        ("def (:\n", "1:5", "not valid Python"),
    ],
)
def test_a_mistake_in_python_is_located(here, text, place, cause):
    Path("r.py").write_text(text)
    result = vjpgen("verify", "r.py")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"r.py:{place}: ")
    assert cause in result.stderr


@pytest.mark.parametrize(
    "text",
    ["vjpgen: 1\n" + CUBE, "\ufeff" + CUBE.replace("\n", "\r\n"), "# a comment\n---\n" + CUBE],
)
def test_other_spellings_give_the_same_module(here, text):
    for folder, content in (("plain", CUBE), ("other", text)):
        Path("r.yaml").write_bytes(content.encode())
        assert vjpgen("gen", "r.yaml", "-o", folder).exit_code == 0
    assert files_in("plain") == files_in("other")


def test_python_and_yaml_rules_use_each_other(here):
    Path("rules").mkdir()
    Path("rules/a.py").write_text(DECORATED + "    return np.square(x) + x\n")
    Path("rules/b.yaml").write_text("twice: {inputs: [x], definition: op(op(x))}")
    assert vjpgen("gen", "rules", "-o", "ops").exit_code == 0
    assert python("-c", "from ops import twice; print(twice.backward(1, 1))") == "15.0"


def test_a_rule_may_take_a_built_ins_name_without_changing_the_built_ins(here):
    Path("r.yaml").write_text(
        "exp: {inputs: [x], definition: 2 * exp(x)}\n"
        "mine: {inputs: [x], definition: exp(x)}\n"
        "theirs: {inputs: [x], definition: expit(x)}\n"
    )
    assert vjpgen("gen", "r.yaml", "-o", "ops").exit_code == 0
    code = "from ops import mine, theirs; print(mine.backward(1, 0), theirs.backward(1, 0))"
    assert python("-c", code) == "2.0 0.25"
