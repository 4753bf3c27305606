"""Random formulas with SymPy's derivative of them, and with a corrupted one.

For a longer hunt, set VJPGEN_FUZZ_SEEDS to a range such as 1000:5000.
"""

import random

import pytest
import sympy
from seeds import seeds
from verdicts import provers_accept, report_of

from vjpgen.verify.verdict import Verdict

SEEDS = seeds(12)
X, Y = sympy.symbols("x y", real=True)
FORMS = [
    lambda a, b: a + b,
    lambda a, b: a - 2 * b,
    lambda a, b: a * b,
    lambda a, b: a * b,
    lambda a, b: a / (1 + b**2),
    lambda a, b: sympy.sqrt(1 + a**2),
    lambda a, b: sympy.log(2 + a**2),
    lambda a, b: sympy.exp(a / 4),
    lambda a, b: sympy.sin(a),
    lambda a, b: sympy.tanh(a),
    lambda a, b: sympy.erf(a),
]


def expression(draw, depth):
    if depth == 0:
        return draw.choice([X, X, Y])
    return draw.choice(FORMS)(expression(draw, depth - 1), expression(draw, depth - 1))


def rule(definition, slope, summed):
    """Summed over an axis, the same formula goes to the index prover."""
    inputs, wrapped = (
        ("{x: n}", f"sum(x * 0 + {definition})") if summed else ("[x]", f"x * 0 + {definition}")
    )
    return f"inputs: {inputs}, params: {{y: 1.0}}, definition: {wrapped}, backward: g * ({slope})"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_right_derivative_is_never_refuted_and_a_wrong_one_never_proved(seed):
    draw = random.Random(seed)
    definition = expression(draw, draw.choice([2, 2, 3]))
    slope = sympy.diff(definition, X)
    assert report_of(rule(definition, slope, seed % 2)).verdict is not Verdict.REFUTED

    point = {X: sympy.Rational(3, 7), Y: sympy.Rational(-5, 11)}
    part = draw.choice([x for x in sympy.preorder_traversal(slope) if not x.is_number] or [slope])
    wrong = slope.xreplace({part: draw.choice([-part, part + 1, part * 2, Y])})
    if abs((wrong - slope).evalf(30, subs=point)) < 1e-20:
        wrong = slope + X
    assert not provers_accept(rule(definition, wrong, seed % 2))


KINKED = [
    lambda a, b: (f"maximum({a[0]}, {b[0]})", f"where({a[0]} >= {b[0]}, {a[1]}, {b[1]})"),
    lambda a, b: (f"abs({a[0]})", f"where({a[0]} >= 0, {a[1]}, -{a[1]})"),
    lambda a, b: (f"({a[0]} + {b[0]})", f"({a[1]} + {b[1]})"),
    lambda a, b: (f"({a[0]} * {b[0]})", f"({a[1]} * {b[0]} + {a[0]} * {b[1]})"),
]


def piecewise(draw):
    """A formula and its slope. Its kinks are at distinct places, so either side's slope holds."""
    lines = [(f"({k} * x - {draw.randint(1, 99)}.{k}1)", f"({k})") for k in (3, -7, 11, 13)]
    first = draw.choice(KINKED[:2])(*lines[:2])
    return draw.choice(KINKED[2:])(first, draw.choice(KINKED)(*lines[2:]))


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_so_it_is_with_branches_however_narrow_the_fault(seed):
    draw = random.Random(seed)
    definition, slope = piecewise(draw)

    def fields(backward):
        return f"inputs: [x], definition: '{definition}', backward: 'g * ({backward})'"

    assert report_of(fields(slope)).verdict is Verdict.PROVED
    place = draw.randint(-(10**6), 10**6) / 128
    fault = draw.choice([f"(x == {place})", f"(abs(x - {place}) < 1e-6)", f"(x > {place}) * 1e-9"])
    assert not provers_accept(fields(f"{slope} + {fault}"))
    assert report_of(fields(f"{slope} + {fault}")).verdict is Verdict.REFUTED
