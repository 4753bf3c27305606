"""Each fault of a rule file gets its place and its cause, and one run reports them all."""

from pathlib import Path

import pytest

from vjpgen import load
from vjpgen.errors import UserError

OP = "op:\n  inputs: [x]\n"
FORMULA = OP + "  definition: "
BLOCK = FORMULA + "|\n"
BOMB = "_0: &a0 {x: x}\n" + "".join(
    f"_{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
MERGE_BOMB = "_0: &a0 {x: x}\n" + "".join(
    f"_{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(12)
)
BRANCHES = "".join(f"    if x > {n}:\n        if x > {n}.5: return x\n" for n in range(40))


def faults(path):
    with pytest.raises(UserError) as caught:
        load(path)
    return str(caught.value).splitlines()


def the_fault(text):
    Path("r.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    (fault,) = faults("r.yaml")
    return fault


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("op: {inputs: [x], definition: maximum(x, 0)}", "1:31", "cut off at its comma"),
        (FORMULA + "x\n  backward: {x: where(x > 0, g, 0)}", "4:17", "cut off at its comma"),
        ("op: {inputs: [x, y], definition: x, backward: g, g}", "1:47", "cut off at its comma"),
        (FORMULA + "x\n  params: {axis: (0, 1)}", "4:18", "`(0` is cut off"),
        (FORMULA + "x\n  params: {a: {choices: [(0, 1)]}}", "4:26", "inside [...], quote"),
        ("op: {inputs: [x], definition: x[0]}", "1:32", "quote a formula"),
        (FORMULA + "x[1: 2]", "3:18", "quote text that holds ': '"),
        (FORMULA + '"x\n', "3:15", "never closed"),
        (BLOCK + "\tx\n", "4:1", "tab"),
        ("op:\n\u00a0\u00a0inputs: [x]\n  definition: x", "2:1", "U+00A0"),
        ("# old\n%YAML 1.3\n---\n", "2:1", "unknown version"),
        (FORMULA + "x\n  params: {a: '({[]},)'}", "4:12", "not a whole tuple"),
        (FORMULA + "x\0", "3:16", "U+0000"),
        ((FORMULA + "x # é").encode("cp1252"), "3:19", "save it as UTF-8"),
        (FORMULA + "x\n  definition: -x", "4:3", "already at r.yaml:3:3"),
        (FORMULA + "x\n---\n" + FORMULA + "x", "5:1", "duplicate rule: 'op' is already at"),
        (FORMULA + "op(x)", "1:1", "cycle: op -> op"),
        ("op: {inputs: [x, out], definition: x}", "1:18", "'out' stands for the output"),
        ("op: {inputs: [np], definition: np}", "1:15", "'np' stands for NumPy"),
        (FORMULA + "x\n  params: {lambda: 1}", "4:12", "'lambda' cannot name an argument"),
        ("class: {inputs: [x], definition: x}", "1:1", "must be a Python name"),
        ("/tmp/op: {inputs: [x], definition: x}", "1:1", "must be a Python name"),
        ("_op: {inputs: [x], definition: x}", "1:1", "does not start with '_'"),
        ("op: {inputs: [é], definition: é * é * zz}", "1:39", "unknown name 'zz'"),
        (FORMULA + ">\n    x +\n    zz", "5:5", "'zz'"),
        (FORMULA + "x +\n    2 * zz", "4:9", "'zz'"),
        (FORMULA + '"y = x\\ny + zz"', "3:27", "'zz'"),
        (FORMULA + "&it |\n\n    zz\n", "5:5", "'zz'"),
        ("_a: &a {definition: zz}\nop: {<<: *a, inputs: [x]}", "1:21", "'zz'"),
        (FORMULA + "!!python/object/apply:os.mkdir [ran]", "3:15", "cannot hold the tag"),
        (FORMULA + "open('ran', 'w')", "3:15", "unknown name 'open'"),
        (FORMULA + "x.__class__", "3:15", "cannot read '.__class__'"),
    ],
)
def test_a_fault_has_one_message_with_its_place_and_cause(here, text, place, cause):
    fault = the_fault(text)
    assert fault.startswith(f"r.yaml:{place}: ") and cause in fault
    assert not Path("ran").exists()


LIMITS = {
    "a large file": ("#" * (4 << 20) + "\n", "limit of 4 MiB"),
    "deep YAML": ("op: " + "[" * 60, "more than 50 levels"),
    "an alias of itself": ("op: &a {params: *a}", "alias of itself"),
    "a merge of itself": ("op: &a {<<: *a}", "alias of itself"),
    "many aliases": (BOMB + "op: {inputs: *a12}", "aliases expanded"),
    "many merges": (MERGE_BOMB + "op: *a12", "aliases expanded"),
    "long aliases": (f"_: &a {'x' * 9000}\nop: [{'*a,' * 500}]", "aliases expanded"),
    "a long formula": (FORMULA + "x" * 100_001, "100,000 characters"),
    "brackets": (FORMULA + "(" * 201 + "x" + ")" * 201, "nests too deeply"),
    "a long sum": (FORMULA + "x" + "+x" * 401, "nests too deeply"),
    "signs": (FORMULA + "-" * 20_000 + "x", "nests too deeply"),
    "paths": (BLOCK + BRANCHES + "    x", "20,000 operations"),
    "a tower": (FORMULA + "x * 9**9**9", "constant is too large"),
    "a tiny tower": (FORMULA + "x * 9**-9**9", "constant is too large or too small"),
    "a named tower": (BLOCK + "    a = 99\n" + "    a *= a\n" * 40 + "    a * x", "too large"),
    "exponentials": (FORMULA + "x * exp(exp(exp(9)))", "constant is too large"),
    "an exponent": (FORMULA + "x**9**9", "exponent is too large"),
    "digits": (FORMULA + "x * 1" + "0" * 1001, "constant is too large"),
    "more digits": (FORMULA + "x * " + "9" * 5000, "1000 digits"),
    "digits in YAML": (FORMULA + "x\n  params: {a: " + "9" * 5000 + "}", "1000 digits"),
    "a range": (FORMULA + "(*range(10000000000), x)", "length of this is too large"),
    "a matrix": (FORMULA + "x * eye(10**9)", "length of this is too large"),
    "a repeat": (FORMULA + "reshape(x, (1,) * 10**9)", "length of this is too large"),
    "a doubled tuple": (BLOCK + "    t = 1, 1\n" + "    t = t, t\n" * 60 + "    x", "too large"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_file_over_a_limit_is_refused(here, name):
    text, cause = LIMITS[name]
    Path("r.yaml").write_text(text)
    assert cause in faults("r.yaml")[0]


@pytest.mark.parametrize(
    "formula", ["x" + "+x" * 399, "sin(" * 150 + "x" + ")" * 150, "x**1000 * 2.0**-1074 * 10**308"]
)
def test_a_formula_within_the_limits_is_read(here, formula):
    Path("r.yaml").write_text(FORMULA + formula)
    assert list(load("r.yaml")) == ["op"]


def test_all_faults_are_reported_together_and_none_that_follows_from_another(here):
    Path("a.yaml").write_text("tabbed:\n\tinputs: [x]\n")
    Path("b.py").write_text("def unrun(x:\n")
    Path("c.yaml").write_text(
        "several:\n  inputs: [x]\n  sumary: It.\n  definition: tanhh(x^2) + sinn(x)\n"
        "  backward: g * cosss(x)\n"
        "syntax: {inputs: [x], definition: x +, backward: g *}\n"
        "clash: {inputs: [g], definition: g}\n"
        "short: {inputs: [x]}\n"
        "user: {inputs: [x], definition: tabbed(unrun(clash(short(syntax(several(x))))))}\n"
        "short: {}\n"
        "one: {inputs: [x], definition: one(x)}\n"
        "two: {inputs: [x], definition: two(x)}\n"
    )
    assert " ".join(x.partition(": ")[0] for x in faults(".")).replace("c.yaml:", "") == (
        "a.yaml:2:1 b.py:1:10 3:3 4:15 4:21 4:28 5:17 6:38 6:53 7:18 8:1 10:1 11:1 12:1"
    )
