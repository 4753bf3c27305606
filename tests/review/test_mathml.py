"""Typeset formulas say what the formulas do."""

import ast
import math
import re
from random import Random
from xml.etree import ElementTree

import pytest

from vjpgen.registry.portable import from_portable
from vjpgen.registry.registry import built_in_rules
from vjpgen.review.mathml import MINUS, TIMES, Typesetter
from vjpgen.review.typesetting import typeset_formulas
from vjpgen.review.wrapping import wrapped

SPELT = {MINUS: "-", TIMES: "*", "mod": "%", "⌊": "floor(", "⌋": ")", "≤": "<=", "e": "E"}
FORMS = (
    *("({}) + ({})", "({}) - ({})", "({}) * ({})", "({}) / ({})", "({}) ** ({})", "-({})"),
    *("({}) % ({})", "({}) // ({})", "sqrt({})", "exp({})", "sin({})", "({}) <= ({})"),
)


def as_read(node):
    """As a reader takes it: only what is drawn groups anything, and an mrow is not drawn."""
    inside = [as_read(child) for child in node]
    forms = {"mfrac": "(({}) / ({}))", "msup": "{} ** ({})", "msqrt": "sqrt({})"}
    drawn = {"fraction": "(({}) / ({}))", "root": "sqrt({1})", "raised": "** ({})"}
    if node.get("class") in drawn:
        return drawn[node.get("class")].format(*inside)
    if node.tag in forms:
        return forms[node.tag].format(*inside)
    return " ".join(inside) or SPELT.get(node.text, node.text or "").replace(MINUS, "-")


def drawn(random, depth):
    if not depth or random.random() < 0.1:
        return random.choice(["a", "b", "c", "2"])
    return random.choice(FORMS).format(drawn(random, depth - 1), drawn(random, depth - 1))


def value(text):
    return eval(text, {**vars(math), "E": math.e, "a": 1.7**0.5, "b": 0.5**0.5, "c": 8.3**0.5})


def read(text, taken=()):
    return as_read(ElementTree.fromstring(Typesetter(taken)(ast.parse(text, mode="eval").body)))


def test_no_bracket_that_matters_is_lost():
    random, compared = Random(0), 0
    for _ in range(1500):
        text = drawn(random, 3)
        try:
            expected = value(text)
        except (ArithmeticError, TypeError, ValueError):
            continue
        compared += 1
        assert value(read(text)) == pytest.approx(expected, rel=1e-6, abs=1e-9), text
        html = wrapped(Typesetter()(ast.parse(text, mode="eval").body))
        in_parts = as_read(ElementTree.fromstring(f"<p>{html}</p>"))
        assert value(in_parts) == value(read(text)), text
    assert compared > 800


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("np.sqrt(x1)", "sqrt(x 1)"),
        ("a * sum(b + c, axis)", "a * ( ∑ axis ( b + c ) )"),
        ("sum(a, axis=k, keepdims=True)", "∑ k a"),
        ("np.mean(a, -1, float32, True)", "mean axis  - 1 ( a )"),
        ("a.max(axis=(0, 1), keepdims=True, initial=0)", "max axes  0 , 1 ( a , initial= 0 )"),
        ("reduced_shape(a, k, True)[0]", "reduced_shape ( a , k , True ) [ 0 ]"),
        ("a - sum(b * c)", "a - ∑ b * c"),
        ("where(a <= 0, b, c if d else 2)", "{ b where  a <= 0 c if  d 2 otherwise"),
        ("(a @ b).mT", "( a @ b ) ** (mT)"),
        ("2.5e-05 ** 1e-05", "( 2.5 * 10 ** (-5) ) ** (10 ** (-5))"),
        ("delta * pi", "δ * π"),
    ],
)
def test_notation(text, expected):
    assert read(text) == expected


def test_a_name_of_the_users_gets_no_notation():
    assert (read("abs(x)"), read("abs(x)", taken={"abs"})) == ("| x |", "abs ( x )")


def test_a_gradient_that_is_already_given_is_not_repeated():
    keys = {"inputs": ["x", "y"], "definition": "x - y", "backward": "dx = g\ndx, -dx"}
    lines = typeset_formulas(from_portable({"f": keys}, "f"))["backward"]
    assert [as_read(ElementTree.fromstring(x.math)) for x in lines] == ["dx = g", "dy = - dx"]


def test_a_comparison_is_not_read_as_a_chain_of_equations():
    rule = from_portable({"f": {"inputs": ["x"], "definition": "z = x == 0\nx * z"}}, "f")
    line = typeset_formulas(rule)["definition"][0]
    assert as_read(ElementTree.fromstring(line.math)) == "z = ( x = 0 )"


@pytest.mark.parametrize("letters", range(1, 30, 4))
def test_a_line_never_breaks_between_a_function_and_its_bracket(letters):
    call = ast.parse(f"root_mean_square({'x' * letters}, eps)", mode="eval").body
    runs = ElementTree.fromstring(f"<div>{wrapped(Typesetter()(call))}</div>")
    assert "".join(runs[0].itertext()).startswith("root_mean_square(")


def test_only_a_call_of_the_rule_itself_is_a_link():
    typeset = Typesetter(taken={"tanh"}, linked={"tanh", "arcsin"})
    calls = ("tanh(x)", "np.tanh(x)", "asin(x)", "cos(x)")
    trees = (ElementTree.fromstring(typeset(ast.parse(x, mode="eval").body)) for x in calls)
    links = [[a.get("href") for a in tree.iter("a")] for tree in trees]
    assert links == [["#rule-tanh"], [], ["#rule-arcsin"], []]


def test_every_built_in_formula_is_typeset_with_all_its_operands():
    for rule in built_in_rules().values():
        spec, typeset = rule.declaration.spec, typeset_formulas(rule)
        written = {"definition": spec.definition, "forward": spec.forward}
        written["backward"] = "\n".join((spec.backward or {}).values())
        for key, text in ((key, text) for key, text in written.items() if text):
            trees = [ElementTree.fromstring(line.math) for line in typeset[key]]
            shown = "".join(x for tree in trees for x in tree.itertext())
            assert "keepdims=" not in shown, rule.name
            nodes = list(ast.walk(ast.parse(text)))
            called = {x.func for x in nodes if isinstance(x, ast.Call)}
            for node in (x for x in nodes if isinstance(x, ast.Name) and x not in called):
                letter = read(node.id).replace(" ", "")
                is_plumbing = node.id == "np" or re.search(rf"{node.id}\.dtype", text)
                is_plumbing = is_plumbing or node.id in ("keepdims", "dtype")
                assert is_plumbing or letter in shown or node.id in shown, rule.name
            for node in (x for tree in trees for x in tree.iter()):
                assert node.tag not in ("mfrac", "msup", "msub", "munder") or len(node) == 2
