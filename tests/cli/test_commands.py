"""`vjpgen verify`, `list` and `einsum`."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from commands import CUBE, ROOT, python, vjpgen

from vjpgen.registry.registry import built_in_rules


def test_verify_gives_a_verdict_for_each_rule(here):
    Path("r.yaml").write_text(CUBE + "off: {inputs: [x], definition: x, backward: 2 * g}\n")
    result = vjpgen("verify", "r.yaml", "--json")
    assert result.exit_code == 1
    found = [(x["name"], x["verdict"], x["line"]) for x in json.loads(result.stdout)["rules"]]
    assert found == [("cube", "proved", 1), ("off", "refuted", 5)]
    assert vjpgen("verify", "r.yaml").stdout.endswith("1 of 2 rules passed.\n")


def test_workers_give_the_same_verdicts(here):
    result = vjpgen("verify", ROOT / "tests/cases/rules/refuted.yaml", "--json")
    assert [x["verdict"] for x in json.loads(result.stdout)["rules"]] == ["refuted"] * 9


def test_a_python_rule_is_proved_and_its_prints_stay_out_of_the_json(here):
    Path("r.py").write_text(
        "import numpy as np, vjpgen\nprint('hello')\n"
        "@vjpgen.rule(inputs=['x'])\ndef wave(x):\n    return np.sin(2 * x)\n"
    )
    result = vjpgen("verify", "r.py", "--json")
    assert (result.exit_code, json.loads(result.stdout)["rules"][0]["verdict"]) == (0, "proved")


def test_outside_a_project_list_shows_the_built_in_modules(here):
    lines = vjpgen("list").stdout.splitlines()
    listed = {line.partition("(")[0] for line in lines if not line.startswith(" ")}
    assert listed == {path.stem for path in (ROOT / "generated").glob("[a-z]*.py")}
    assert listed < set(built_in_rules())
    assert "softmax(x, axis=None)" in lines


@pytest.mark.parametrize(
    ("equation", "shapes", "rewritten"),
    [
        ("bij,jk->bik", [(2, 3, 4), (4, 5)], ["da: bik,jk->bij", "db: bij,bik->jk"]),
        ("ij, jk", [(2, 1), (3, 4)], ["da: ik,jk->ij", "db: ij,ik->jk"]),
        ("ii", [(3, 3)], ["da: ->ii"]),
        ("i...,...j,->...i", [(2, 3), (4, 1, 5), ()], ["dc: i...,...j,...i->"]),
    ],
)
def test_einsum_writes_a_module_for_one_equation(here, equation, shapes, rewritten):
    assert vjpgen("einsum", equation, "-o", "op.py").exit_code == 0
    python("-c", "import sys; sys.modules['vjpgen'] = None; import op")
    python("-m", "ruff", "check", "--config", ROOT / "pyproject.toml", "op.py")
    module = runpy.run_path("op.py")
    assert all(line in module["__doc__"] for line in [*rewritten, "Proved"])

    draw = np.random.default_rng(0)
    operands = [draw.integers(-5, 5, shape).astype(float) for shape in shapes]
    out, pullback = module["vjp"](*operands)
    np.testing.assert_array_equal(out, np.einsum(equation, *operands))
    g = draw.integers(-5, 5, np.shape(out)).astype(float)
    gradients = pullback(g)
    assert isinstance(gradients, tuple)
    for slot, (shape, gradient) in enumerate(zip(shapes, gradients, strict=True)):
        for at in np.ndindex(shape):
            basis = np.zeros(shape)
            basis[at] = 1
            probed = np.einsum(equation, *operands[:slot], basis, *operands[slot + 1 :])
            assert gradient[at] == np.sum(g * probed)


@pytest.mark.parametrize(
    ("equation", "message"),
    [("ij->k", "has the label 'k'"), ("i->ii", "repeats the label"), ("i1", "must be letters")],
)
def test_a_bad_equation_is_refused(here, equation, message):
    result = vjpgen("einsum", equation, "-o", "op.py")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("op.py").exists()


def test_einsum_replaces_only_its_own_file(here):
    Path("op.py").write_text("mine = 1\n")
    assert vjpgen("einsum", "i,i", "-o", "op.py").exit_code == 2
    assert Path("op.py").read_text() == "mine = 1\n"
