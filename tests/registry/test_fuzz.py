"""Any input gives a result or a located error. `VJPGEN_FUZZ_EXAMPLES` draws more of them."""

import json
import os
import re

import numpy as np
import pytest
from commands import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from vjpgen import load
from vjpgen.cli.einsum_rule import einsum_rule
from vjpgen.errors import UserError
from vjpgen.generated import einsum
from vjpgen.registry.spec import ParamKind, ParamSpec, RuleSpec

EXAMPLES = int(os.environ.get("VJPGEN_FUZZ_EXAMPLES", "75"))
seeded = settings(max_examples=EXAMPLES, derandomize=True, database=None, deadline=None)

SAMPLES = re.split(r"\n\n|---\n", (ROOT / "tests/cases/rules/format-1.yaml").read_text())
YAML_PIECES = [
    *"{}[]:,-?|>&*!#'\"%@`\\ \t\n\r\0\x85\u2028\ufeffé",
    *["&a ", "*a", "<<: ", "? ", ": ", "- ", "---\n", "%YAML 1.3\n---\n", "\n  ", "=", "~"],
    *[
        "!!int ",
        "!!float ",
        "!!bool ",
        "!!set ",
        "!!binary ",
        "!!map ",
        "!!seq ",
        "!!merge ",
        "!%ff ",
    ],
    *['"\\ud800"', '"\\UFFFFFFFF"', "2024-13-45", "0x", "0o8", "1_", "._", ".nan", "1:2"],
]
ATOMS = [
    *["x", "y", "g", "out", "axis", "t", "zz", "np", "pi", "exp", "None", "True", "...", "()"],
    *["0", "1", "-1", "9", "0.5", "1e308", "1e999", "2j", "'a'", "'i,i'", "b''", "f'{x}'", "é"],
    "99999999999999999999",
]
OPERATORS = "+ - * / // % ** @ & ^ << < == is in and or"
UNARY = "exp sum len range tuple reversed eye slice finfo op np.abs"
BINARY = "sum max reshape range slice einsum exchange power"
FORMS = [
    *(f"({{}} {op} {{}})" for op in OPERATORS.split()),
    *(f"{f}({{}})" for f in UNARY.split()),
    *(f"{f}({{}}, {{}})" for f in BINARY.split()),
    *["-{}", "(not {})", "({}, {})", "[*{}, {}]", "({})[{}]", "({})[{}:]", "({}).T", "({}).shape"],
    *["({}).sum({})", "sum({}, axis={})", "where(*{})", "exp(**{})", "({} if {} else x)"],
    *["(lambda: {})", "[t for t in {}]", "(t := {})", "finfo({}).max", "({})({})"],
]
STATEMENTS = [
    *["t = {}", "t, y = {}", "t += {}", "x[0] = {}", "*t, y = {}", "t: int = {}", "out = {}", "{}"],
    *["if {}:\n  t = {}", "if {}:\n  return {}", "for t in {}:\n  x = {}", "return", "import os"],
    *["for t, y in {}:\n  return {}", "while {}: pass", "() = {}"],
]


def filled(forms, parts):
    return st.builds(str.format, st.sampled_from(forms), parts, parts)


expressions = st.recursive(st.sampled_from(ATOMS), lambda x: filled(FORMS, x), max_leaves=8)
formulas = st.builds(
    lambda lines, value: "\n".join([*lines, value]),
    st.lists(filled(STATEMENTS, expressions), max_size=3),
    expressions,
)
WORDS = [
    *RuleSpec.model_fields,
    *ParamSpec.model_fields,
    *(kind.value for kind in ParamKind),
    *["x", "y", "*x", "*", "", "... n", "n | 2*n", "*y", "x, y", "(1, [2])", "({[]},)", "float32"],
]
values = st.recursive(
    st.sampled_from([None, True, 0, -1, 0.5, *WORDS]) | st.text(max_size=4) | expressions,
    lambda x: st.lists(x, max_size=3) | st.dictionaries(st.sampled_from(WORDS), x, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "r.yaml"


def loads_or_is_located(path, content):
    path.write_bytes(content)
    try:
        load(path)
    except UserError as error:
        for fault in error.parts or [error]:
            assert fault.position.file == str(path)
            assert 1 <= fault.position.line <= len(re.findall(b"[\r\n\x85\xa8\xa9]", content)) + 1
            assert fault.position.column >= 1


def with_fields(path, fields):
    rule = {"inputs": ["x", "y"], "params": {"axis": 0}, "definition": "x", **fields}
    loads_or_is_located(path, json.dumps({"op": rule}).encode())


@seeded
@given(content=st.binary() | st.lists(st.sampled_from(YAML_PIECES)).map("".join).map(str.encode))
def test_any_bytes(path, content):
    loads_or_is_located(path, content)


@seeded
@given(
    text=st.sampled_from(SAMPLES),
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.integers(0, 4), st.sampled_from(YAML_PIECES)), max_size=3
    ),
)
def test_a_damaged_file(path, text, edits):
    for place, length, piece in edits:
        start = place % (len(text) + 1)
        text = text[:start] + piece + text[start + length :]
    loads_or_is_located(path, text.encode())


@seeded
@given(fields=st.dictionaries(st.sampled_from([*RuleSpec.model_fields]), values, max_size=2))
def test_any_value_under_any_key(path, fields):
    with_fields(path, fields)


@seeded
@given(key=st.sampled_from(["definition", "forward", "backward", "domain"]), formula=formulas)
def test_any_formula(path, key, formula):
    with_fields(path, {key: formula})


terms = st.lists(st.sampled_from([*"ijgA ", "..."]), max_size=3).map("".join)
equations = st.builds(
    lambda inputs, output: ",".join(inputs) + output,
    st.lists(terms, min_size=1, max_size=3),
    st.just("") | terms.map("->".__add__),
)
near_equations = st.lists(st.sampled_from([*'ij,.->"\\\n\té1 ', "->", "..."])).map("".join)


@seeded
@given(equation=equations | near_equations | st.text())
def test_an_equation_is_read_as_numpy_reads_it(equation):
    inputs = equation.partition("->")[0].split(",")
    shapes = [(2,) * (sum(map(str.isalpha, term)) + ("." in term)) for term in inputs]
    if len(inputs) > 8 or max(map(len, shapes)) > 8:
        shapes = [()]
    operands = [np.arange(2.0 ** len(shape)).reshape(shape) for shape in shapes]
    try:
        expected = np.einsum(equation, *operands)
    except ValueError:
        with pytest.raises(ValueError, match="einsum: "):
            einsum.forward(equation, *operands)
    else:
        np.testing.assert_array_equal(einsum.forward(equation, *operands), expected)
        assert len(einsum_rule(equation).inputs) == len(operands)


@seeded
@given(equation=near_equations | st.text())
def test_the_einsum_command_names_the_equation_that_it_refuses(equation):
    try:
        einsum_rule(equation)
    except UserError as error:
        assert repr(equation) in str(error)
