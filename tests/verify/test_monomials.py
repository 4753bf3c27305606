"""The quick product of monomials is SymPy's own, down to the order of its factors."""

from random import Random

import sympy

from vjpgen.verify.algebra.monomials import multiplied, without

SYMBOLS = sympy.symbols("a0:14")
SCALES = [1, 1, -1, 2, sympy.Rational(-3, 4), sympy.I, -2 * sympy.I]
EXPONENTS = [1, 1, 2, -1, -2, sympy.S.Half, -sympy.S.Half]


def test_products_and_quotients_are_sympys():
    draw = Random(0)

    def monomial():
        powers = (draw.choice(SYMBOLS) ** draw.choice(EXPONENTS) for _ in range(draw.randint(0, 4)))
        return sympy.Mul(draw.choice(SCALES), *powers)

    for _ in range(500):
        first, second, third = monomial(), monomial(), monomial()
        assert multiplied(first, second, third) == first * second * third
        assert without(first, second) == first / second
    assert multiplied(sympy.Integer(2), SYMBOLS[0] + 1) == 2 * SYMBOLS[0] + 2
