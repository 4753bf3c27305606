"""A rule file as people save it means what a clean one does, and old files stay valid."""

import ast
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, python, vjpgen

from vjpgen import load
from vjpgen.code_checks.examine import draft, program_of

CLEAN = """\
op:
  summary: Größe, 大きさ.
  inputs: {y: n, n: n, on: n, μé: n}
  params: {eps: 0.000001}
  complex: false
  definition: |
    t = exp(y) * eps
    t + n + 2 * on
  backward:
    y: g * t
    n: g
    on: 2 * g
    μé: "0"
"""
HOLDER = "_shared: &shared\n  complex: false\n  params: {eps: 0.000001}\n"
SPELLINGS = {
    "a byte order mark": "\ufeff" + CLEAN,
    "joined files": "\ufeff# one\n\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "no last line break": CLEAN.rstrip(),
    "comments": "# a\n" + CLEAN.replace("\n", "  # b\n").replace(".  # b", "."),
    "documents": f"---\n---\nvjpgen: 1\n---\n{CLEAN}...\n---\n",
    "YAML 1.1": f"%YAML 1.1\n---\n{CLEAN}",
    "an alias": CLEAN.replace("{y: n, n: n, on: n", "{y: &a n, n: *a, on: &a n"),
    "a merge": HOLDER + CLEAN.replace("complex: false", "<<: *shared"),
    "1e-6": CLEAN.replace("0.000001", "1e-6"),
    "a bare number": CLEAN.replace('"0"', "0"),
    "np.": CLEAN.replace("exp", "np.exp"),
    "numpy.": CLEAN.replace("exp", "numpy.exp"),
    "no": CLEAN.replace("false", "no"),
    "an empty key": CLEAN + "  kinks:\n",
    "other code points": CLEAN.replace("μé", "\N{MICRO SIGN}e\N{COMBINING ACUTE ACCENT}"),
}


def meaning(folder, name, content):
    """The summary and the code, which unlike the docstring does not quote the formulas."""
    Path(folder).mkdir()
    Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
    Path(folder, "empty.yaml").touch()
    (rule,) = load(folder).values()
    code = [x for x in ast.parse(draft(program_of(rule))).body if isinstance(x, ast.FunctionDef)]
    return rule.name, rule.declaration.spec.summary, list(map(ast.unparse, code))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_means_what_the_clean_file_does(here, spelling):
    assert meaning("a", "r.YML", SPELLINGS[spelling]) == meaning("b", "r.yaml", CLEAN)


@pytest.mark.parametrize("start", ["", "%YAML 1.1\n---\n"])
def test_names_that_yaml_could_take_for_flags_are_names(here, start):
    Path("r.yaml").write_text(start + "off: {inputs: [y, n, on], definition: y}")
    assert list(load("r.yaml")["off"].inputs) == ["y", "n", "on"]


def test_the_first_format_stays_valid(here):
    path = ROOT / "tests/cases/rules/format-1.yaml"
    params = load(path)["every_kind"].params
    assert " ".join(x.kind.value for x in params.values()) == (
        "size shape mask equation number axis permutation flag choice dtype"
    )
    assert [x.default for x in params.values()][4:] == [np.inf, (0, 1), None, False, "a", None]
    # The last two rules are there to be read, and are not worth a proof.
    Path("r.yaml").write_text(path.read_text().partition("every_kind:")[0])
    result = vjpgen("gen", "r.yaml", "-o", "ops")
    assert result.output.startswith("5 rules passed; 4 modules"), result.output
    code = "from ops import scaled_rows as s; print(*s.backward([[1]], [[3]], [5], 2.0, [0]))"
    assert python("-c", code) == "[[10.]] [6.] [1.]"


# What the first format offers to formulas, beside the ops of tests/cases/catalogue.txt.
FIRST_WORDS = """
scatter_add(x, 0, x.shape); scatter_along_axis(x, x, 0, x.shape); split_like(x, (x, x), 0)
arange(2); along(0, 0, x.ndim); times(x, x); unbroadcast(x, x.shape); add_at(x, 0, x)
reduced_shape(x.shape, 0, True); zeros_like(x); ones_like(x); eye(2); isfinite(x); isinf(x)
isnan(x); iscomplexobj(x); finfo(x.dtype).max; finfo(x.dtype).eps; len(x); range(2); tuple(x.shape)
reversed(range(2)); real_number(2); holds_floats(x); x.T; x.mT; x.size; x.real; x.imag; pi; e
absolute(x); amax(x); amin(x); conjugate(x); jv(0, x); linalg_cross(x, x); linalg_diagonal(x)
linalg_trace(x); psi(x); scipy_cholesky(x); stdtr(1, x); true_divide(x, x); vdot(x, x)
"""


def test_the_words_of_the_first_format_stay_valid(here):
    words = FIRST_WORDS.strip().replace("\n", "; ").split("; ")
    rules = (f'r{i}: {{inputs: [x], definition: "y = {x}; x"}}' for i, x in enumerate(words))
    Path("r.yaml").write_text("\n".join(rules))
    assert len(load("r.yaml")) == len(words) > 40


def test_a_rules_text_stays_text_in_its_module(here):
    run = "open('ran', 'w')"
    text = f'"""; {run}; """ \'\'\' {{{{ 7 * 7 }}}} {{% x %}} \\N{{ \\'
    Path('a"""\\.yaml').write_text(
        f"op:\n  summary: |\n    {text}\n  tested: |\n    {text}\n  inputs: [x]\n"
        f"  params:\n    mode: |-\n      {text}\n"
        f"  domain: |\n    mode != '\"); 1 / 0; (\"'  # {text}\n"
        f'  definition: |\n    # {text}\n    x if mode == \'{{x}}"""\\n\' else -x  # {text}\n'
    )
    assert vjpgen("gen", ".", "-o", "ops").exit_code == 0
    code = "import inspect; from ops import op\n"
    code += "default = inspect.signature(op.forward).parameters['mode'].default\n"
    code += "print(op.forward(2.0), default, op.__doc__)"
    printed = python("-c", code)
    assert printed.startswith(f"-2.0 {text} {text}\n")
    assert f"# {text}\n" in printed
    assert not Path("ran").exists()
