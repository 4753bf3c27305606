"""`vjpgen diff`, in a user's repository."""

import cmath
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import ROOT, files_in, vjpgen

from vjpgen.registry.registry import built_in_folder, built_ins_from

DOUBLE = "double: {inputs: [x], definition: 2 * x}\n"
PAGE = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")


def git(*args):
    identity = "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
    subprocess.run(["git", *identity, *args], check=True, capture_output=True)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def commit(files):
    write(files)
    git("add", "--all")
    git("commit", "--message", "Change the rules")


def diff(*args, status=0):
    result = vjpgen("diff", "--json", *args)
    assert result.exit_code == status, result.output
    found = json.loads(result.stdout)
    return {**found, "rules": {x["name"]: x for x in found["rules"]}}


@pytest.fixture(autouse=True)
def repository(here):
    git("init")
    write({"pyproject.toml": "[tool.vjpgen]\n"})


def is_on_the_page(command, quoted=False):
    """But for the sampled numbers, and where they make lines end."""

    def outline(text):
        return " ".join(re.sub(r"(?m)^> ?|[-+]? ?\d[\d.]*(e[-+]\d+)?j?", "", text).split())

    printed = vjpgen(*command.split()).output
    return printed and outline(f"$ vjpgen {command}\n" * (not quoted) + printed) in outline(PAGE)


def test_the_wrong_complex_arccosh_is_exposed_as_the_page_shows():
    right, edit = re.findall(r"-->\n```yaml\n(.*?)```", PAGE, re.DOTALL)
    commit({"rules/arccosh.yaml": right})
    assert is_on_the_page("explain arccosh rules")
    write({"rules/arccosh.yaml": right.partition("  backward:")[0] + edit})
    assert is_on_the_page("diff HEAD rules", quoted=True)
    assert is_on_the_page("audit rules -o report.html")

    found = diff(status=1)["rules"]["arccosh"]
    assert (found["relation"], found["passes"]) == ("differ", False)
    assert found["parts"]["verdict"] == {"old": "proved", "new": "refuted"}
    assert found["parts"]["backward"]["new"] == "dx = g / conj(sqrt(x * x - 1))"

    witness = found["witness"]
    texts = witness["input"]["x"], witness["cotangent"], witness["old"], witness["new"]
    x, g, old, new = (complex(text.replace(" ", "")) for text in texts)
    slope = (cmath.acosh(x + 1e-6) - cmath.acosh(x - 1e-6)) / 2e-6
    assert old == pytest.approx(g * slope.conjugate(), rel=1e-4)
    assert new == pytest.approx(-old)


def test_each_kind_of_change_is_reported_and_nothing_is_written():
    ramp = "ramp:\n  inputs: [x]\n  definition: maximum(x, 0)\n"
    others = "outer: {inputs: [x], definition: 2 * ramp(x)}\nidle: {inputs: [x], definition: x}\n"
    commit({"rules/a.yaml": ramp + "  backward: g * (x > 0)\n", "rules/b.yaml": others + DOUBLE})
    edited = "  backward: g * (out > 0) + g * (x == 0)\n  kinks: {x == 0: g}\n  domain: x > -9\n"
    write({"rules/a.yaml": ramp + edited, "rules/b.yaml": others + DOUBLE.replace("double", "two")})
    before = files_in(".")
    result = vjpgen("diff")
    assert files_in(".") == before
    assert result.exit_code == 0
    assert "idle" not in result.stdout
    for text in (
        "1 added, 1 removed, 1 changed, 1 changed through another.",
        "Modules affected: `double`, `outer`, `ramp`, `two`.",
        "At `x = 0.0`, with cotangent `g = 1.0`: `dx` was `0.0`, and is now `1.0`.",
        "- dx = g * (x > 0)\n+ dx = g * (out > 0) + g * (x == 0)",
        "| domain | none | `x > -9` |",
        "| kinks | none | `where x == 0: dx = g` |",
        "| saved | `mask` | `factor, mask` |",
        "uses `ramp`.\n\n**The two differ.** At `x = 0.0`, with cotangent `g = 1.0`: "
        "`dx` was `0.0`, and is now `2.0`.",
        "### `double`: removed",
        "+ out = 2 * x",
    ):
        assert text in result.stdout


def test_an_equivalent_formula_may_lose_accuracy():
    rule = "sigmoid: {inputs: [x], definition: expit(x), backward: g * out * %s}"
    commit({"rules/a.yaml": rule % "expit(-x)"})
    write({"rules/a.yaml": rule % "(1 - out)"})
    found = diff(status=1)["rules"]["sigmoid"]
    assert found["relation"] == "equivalent"
    assert found["parts"]["accuracy"] == {"old": "accurate", "new": "inaccurate"}
    old, new = (set(found["parts"]["saved"][x].split(", ")) for x in ("old", "new"))
    assert new == {"out"} < old


SOFT = """
soft:
  summary: A soft ramp.
  inputs: [x, y]
  params: {eps: 1e-6}
  domain: eps > 0 and y > 0
  definition: exp(x) * (y + eps)
  backward: g * out, g * exp(x)
"""
RELAID = """# A comment.
soft:
    backward: {y: "g*np.exp(x)", x: (g * out)}
    params:
        eps: {default: 0.000001}
    definition: |
        exp(x) * (  # why
            y+eps
        )
    domain: (y > 0) & (eps > 0)
    inputs: {x: ..., y: ...}
    complex: false
    summary: >
        A soft
        ramp.
"""
IN_PYTHON = '''
import numpy as np, vjpgen
print("Loading.")

@vjpgen.rule(inputs=["x", "y"], domain="eps > 0, y > 0")
def soft(x, y, eps=1e-6):
    """A soft ramp."""
    return np.exp(x) * (y + eps)

@soft.backward
def _(g, out, x):
    return g * out, g * np.exp(x)
'''


def test_layout_comments_and_another_file_are_no_change():
    commit({"rules/a.yaml": SOFT})
    write({"rules/a.yaml": RELAID})
    assert vjpgen("diff").stdout == "No changes to any rule since `HEAD`.\n"
    Path("rules/a.yaml").unlink()
    write({"rules/deep/b.py": IN_PYTHON})
    moved = {"soft": {"old": "rules/a.yaml", "new": "rules/deep/b.py"}}
    assert diff() == {"revision": "HEAD", "rules": {}, "modules": [], "moved": moved}


def test_a_new_summary_alone_verifies_nothing():
    commit({"rules/a.yaml": SOFT})
    write({"rules/a.yaml": SOFT.replace("A soft", "Another")})
    found = diff()["rules"]["soft"]
    assert (list(found["parts"]), found["relation"], found["passes"]) == (["summary"], None, None)


def test_renamed_folders_and_files_are_followed(monkeypatch):
    commit({"rules/a.yaml": DOUBLE})
    git("mv", "rules", "maths")
    write({"pyproject.toml": '[tool.vjpgen]\nrules = "maths"\n'})
    assert diff()["rules"] == diff("HEAD", "maths/a.yaml")["rules"] == {}
    commit({})
    monkeypatch.chdir("maths")
    assert (diff("HEAD~1")["rules"], list(diff("HEAD~1")["moved"])) == ({}, ["double"])
    Path("a.yaml").unlink()
    assert diff("HEAD", "a.yaml")["rules"]["double"]["change"] == "removed"


def test_a_python_rule_gets_the_constants_that_it_imported_then(here, monkeypatch):
    monkeypatch.syspath_prepend(here)
    rule = "import vjpgen, own_gains\n@vjpgen.rule(inputs='x')\ndef f(x): return own_gains.K * x"
    commit({"rules/a.py": rule, "own_gains.py": "K = 2"})
    write({"own_gains.py": "K = 30"})
    found = diff()["rules"]["f"]
    assert found["parts"]["definition"] == {"old": "return 2 * x", "new": "return 30 * x"}
    assert found["relation"] == "differ"
    assert not list(here.rglob("__pycache__"))


def test_the_built_in_rules_are_compared_with_their_own_past(here):
    """A user's rules would be linked to the built-ins of today."""
    shutil.copytree(built_in_folder(), "rules", ignore=shutil.ignore_patterns("__pycache__"))
    odd = "odd: {inputs: [x], definition: abs(x), backward: '%s', module: false}\n"
    commit({"rules/extra.yaml": odd % "g * sign(x)" + "user: {inputs: [x], definition: odd(x)}"})
    path = Path("rules/extra.yaml")
    path.write_text(path.read_text().replace("sign(x)", "where(x < 0, -1, 1)"))
    with built_ins_from(here / "rules"):
        found = diff()
    assert (found["modules"], found["rules"]["user"]["relation"]) == (["user"], "differ")


def test_before_the_first_commit_every_rule_is_new():
    write({"rules/a.yaml": DOUBLE})
    assert diff()["rules"]["double"]["change"] == "added"


def refusal(*args):
    result = vjpgen("diff", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_mistakes_are_named(monkeypatch, tmp_path_factory):
    commit({"rules/a.yaml": DOUBLE.replace("2 * x", "2 * z")})
    write({"rules/a.yaml": DOUBLE})
    assert refusal().startswith("HEAD:rules/a.yaml:1:39: unknown name 'z'")
    assert "'nowhere' is not one commit" in refusal("nowhere")
    assert "is not one commit" in refusal("HEAD..HEAD")
    assert "is not one commit" in refusal("--", "--all")
    assert "write `vjpgen diff HEAD rules`" in refusal("rules")
    assert "no such file or folder, now or at HEAD" in refusal("HEAD", "other.yaml")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    assert "outside the repository" in refusal("HEAD", "rules", elsewhere)
    monkeypatch.chdir(elsewhere)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(elsewhere.parent))
    assert "Give a REV and a PATH" in refusal()
    assert "compares with a git revision, but git says" in refusal("HEAD", ".")
    monkeypatch.setenv("PATH", "")
    assert "needs git" in refusal("HEAD", ".")
