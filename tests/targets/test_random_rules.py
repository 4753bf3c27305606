"""Random rules, rendered and run, against differences of the same text run by Python itself.

For a longer hunt, set VJPGEN_FUZZ_SEEDS to a range such as 1000:5000.
"""

import itertools
import random
import textwrap

import numpy as np
import pytest
from differences import draw, slope
from rendering import module_of
from seeds import seeds

SEEDS = seeds(15)
SHAPES = [(), (3,), (1,), (3, 3), (3, 3), (3, 1), (1, 3), (3, 1, 3)]
# Declared shapes let the optimiser drop work. For x, y and w: patterns, and shapes that fit them.
DECLARATIONS = [
    ("[x, y, w]", [SHAPES] * 3),
    ("{x: ... n, y: n, w: n}", [[(3,), (3, 3), (1, 3), (3, 1, 3)], [(3,)], [(3,)]]),
    ("[x, y, w]", [SHAPES] * 3),
    ("{x: m n, y: m n, w: ...}", [[(3, 3)], [(3, 3)], SHAPES]),
]
# Some of these are also names that the generator likes to choose.
NAMES = ["a", "b", "h", "total", "product", "dx", "da", "value", "x_shape", "_", "x", "y"]

SMOOTH = [
    *("{} + {}", "{} - {}", "{} * {}", "{} * {}", "-{}", "{} * 0.5", "1 - {}", "{} * 1"),
    *("{} * scale", "{} / (2 + abs({}) ** 2)", "sin({} / 2)", "exp({} / 4)", "{} ** 3 / 4"),
    *("conj({})", "real({})", "imag({}) + {}", "copy({})", "transpose({})", "sum({})"),
    *("sum({}, axis, keepdims=True)", "mean({}, keepdims=True)", "sum({}, axis)"),
    *("reshape(cos(reshape({0}, (-1,))), shape({0}))", "{} / size({})", "{} * ndim({})"),
    *("where(mask, {}, {})", "where(mask, {}, 0)", "{} * mask", "{} + zeros_like({})"),
    *("broadcast_to({}, (3, 3, 3))", "({} * ones_like(sum(x) * eye(3))) @ ({} + eye(3)) / 3"),
    *("einsum('...,...->...', {}, {})", "einsum('...ii->...i', {} + eye(3))"),
    *("einsum('ij,...->...', eye(3) > 0.5, {}) / 3", "real({}) * {}", "abs({} + 0.713)"),
    *("{} if first else {}", "{} if second else 0.5", "{0} if w is None else {0} * w"),
    *("{} * (1 if w is None else w)", "{} if ndim({}) > 1 else {}"),
]
REAL = [
    *("tanh({})", "expit({})", "maximum({}, {} + 0.137)", "where({} > 0.317, {}, {})"),
    *("where({0} > 0.317, log({0}), 0.25)", "sqrt(1 + {} ** 2)"),
    *("layer_norm({} + eye(3), (3,), None, None, 0.1)", "({} + 2.0) ** 2 / 4"),
    *("softmax({}, axis)", "logsumexp({}, axis, keepdims=True)", "logaddexp({}, {})"),
    *("{} if sum({}) > 0.317 else {}", "{} * ({} > 0.317)", "max({}, axis, keepdims=True)"),
]
TESTS = ["first", "second", "not first", "first and second", "w is None", "scale > 1"]
LOOPS = ["range(trips)", "range(2)", "reversed(range(trips))", "(1, 2)"]

LIBRARY = {
    **vars(np),
    "layer_norm": lambda x, shape, weight, bias, eps: (
        (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)
    ),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x, axis: np.exp(x) / np.sum(np.exp(x), axis, keepdims=True),
    "logsumexp": lambda x, axis, keepdims: np.log(np.sum(np.exp(x), axis, keepdims=keepdims)),
}


class Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_complex = seed % 3 == 0
        forms = SMOOTH if self.is_complex else SMOOTH + REAL
        # A small vocabulary makes the same operations meet each other.
        self.forms = [*SMOOTH[:4], *self.random.sample(forms, self.random.choice([3, 8, 20]))]

    def expression(self, known, depth):
        if depth == 0 or self.random.random() < 0.15:
            return self.random.choice([*known, *known[-2:]])
        parts = [f"({self.expression(known, depth - 1)})" for _ in range(3)]
        return self.random.choice(self.forms).format(*parts)

    def statements(self, known, depth):
        """Lines of a formula. What they are sure to assign is added to `known`."""
        lines = []
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.random() if depth else 1
            if kind < 0.3:
                scopes = list(known), list(known)
                lines += [f"if {self.random.choice(TESTS)}:", *self.nested(scopes[0], depth)]
                if self.random.random() < 0.7:
                    lines += ["else:", *self.nested(scopes[1], depth)]
                known += [name for name in scopes[0] if name in scopes[1] and name not in known]
            elif kind < 0.45:
                name, item = self.random.choice(known), f"i{depth}"
                lines += [f"for {item} in {self.random.choice(LOOPS)}:"]
                lines += self.nested(list(known), depth)
                lines += [f"    {name} = sin({name} / ({item} + 2))"] * self.random.randint(0, 1)
            elif kind < 0.5:
                one, other = self.random.sample(known, 2)
                lines.append(f"{one}, {other} = {other}, {self.expression([one], 1)}")
            else:
                name = self.random.choice(NAMES)
                lines.append(f"{name} = {self.expression(known, self.random.randint(1, 2))}")
                known += [name] * (name not in known)
        return lines

    def nested(self, known, depth):
        return ["    " + line for line in self.statements(known, depth - 1)]

    def formula(self):
        known = ["x", "y"]
        lines = [*self.statements(known, 2), *self.statements(known, 1)]
        return [*lines, f"({self.expression(known, 2)}) {self.random.choice('+*')} {known[-1]}"]


def reference_of(lines):
    body = textwrap.indent("\n".join([*lines[:-1], f"return {lines[-1]}"]), "    ")
    scope = {name: value for name, value in LIBRARY.items() if not name.startswith("__")}
    exec(f"def op(x, y, w, mask, first, second, scale, axis, trips):\n{body}", scope)

    def reference(*args, **params):
        with np.errstate(all="ignore"):
            return scope["op"](*args, **params)

    return reference


def rule_of(lines, inputs, is_complex):
    return (
        "op:\n"
        f"  inputs: {inputs}\n"
        "  optional: [w]\n"
        "  params: {mask: {kind: mask, default: true}, first: false, second: false,\n"
        "    scale: 1.0, axis: None, trips: 1}\n"
        f"  complex: {str(is_complex).lower()}\n"
        "  definition: |\n" + textwrap.indent("\n".join(lines), "    ")
    )


def check_call(module, reference, rng, arrays, params):
    """Return how many gradients could be judged."""
    for x in arrays:
        if x is not None:
            x.flags.writeable = False
    expected = reference(*arrays, **params)
    if not np.all(np.abs(expected) < 1e4):
        return 0
    out, pullback = module.vjp(*arrays, **params)
    for found in (out, module.forward(*arrays, **params)):
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    g = draw(rng, np.shape(expected), complex if np.iscomplexobj(expected) else float)
    g.flags.writeable = False
    saved = np.copy(out)
    gradients = pullback(g)
    judged = 0
    for index, gradient in enumerate(gradients):
        assert (gradient.shape, gradient.dtype) == (arrays[index].shape, arrays[index].dtype)
        others = [out, g, *gradients[:index], *(x for x in arrays if x is not None)]
        assert gradient.flags.writeable
        assert not any(np.shares_memory(gradient, other) for other in others)
        direction = draw(rng, gradient.shape, gradient.dtype)
        coarse, fine = (
            slope(lambda *args: reference(*args, **params), arrays, index, g, direction, step)
            for step in (1e-4, 3e-5)
        )
        if abs(coarse - fine) < 1e-7 * (1 + abs(fine)):  # else a kink or a cliff is too near
            found = np.sum(np.conj(gradient) * direction).real
            assert found == pytest.approx(fine, rel=1e-6, abs=1e-6), f"gradient {index}"
            judged += 1
            tangents = [direction if i == index else None for i in range(len(gradients))]
            moved = module.jvp(tangents, *arrays, **params)[1]
            assert np.vdot(g, moved).real == pytest.approx(fine, rel=1e-6, abs=1e-6), "tangent"
        for again in (
            pullback(g)[index],
            module.backward(g, *arrays, **params)[index],
            module.backward(g, *arrays, **params, wrt=index),
            module.vjp(*arrays, **params, wrt=index)[1](g),
        ):
            np.testing.assert_allclose(again, gradient, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(out, saved)
    return judged


def check_float32(module, arrays, params):
    singles = [None if x is None else x.astype(np.float32) for x in arrays]
    with np.errstate(all="ignore"):  # only the dtypes are judged
        out, pullback = module.vjp(*singles, **params)
        assert {x.dtype.name for x in (out, *pullback(np.ones(out.shape)))} == {"float32"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_rule_has_the_gradient_of_its_text(seed):
    author, rng = Author(seed), np.random.default_rng(seed)
    lines = author.formula()
    inputs, allowed = DECLARATIONS[seed % len(DECLARATIONS)]
    module, reference = module_of(rule_of(lines, inputs, author.is_complex)), reference_of(lines)
    print(module.source)
    judged = 0
    for first, second, has_w in itertools.product((False, True), repeat=3):
        shapes = [author.random.choice(options) for options in (*allowed, SHAPES)]
        dtypes = author.random.choices([float, complex if author.is_complex else float], k=3)
        x, y, w = (draw(rng, shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=False))
        params = {
            "mask": rng.random(shapes[3]) < 0.5,
            "first": first,
            "second": second,
            "scale": author.random.choice([0.75, 1.5]),
            "axis": author.random.choice([None, 0, -1]),
            "trips": author.random.randrange(4),
        }
        print(shapes, dtypes, has_w, params)
        arrays = [x, y, w if has_w else None]
        judged += check_call(module, reference, rng, arrays, params)
        if not author.is_complex:  # a complex rule's output is promoted as NumPy promotes it
            check_float32(module, arrays, params)
    assert judged
