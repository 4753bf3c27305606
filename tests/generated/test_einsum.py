"""Einsum is linear in each operand, so np.einsum on basis tensors gives its exact gradient."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rendering import read_rule, run_source, single_file_of

from vjpgen.generated import einsum

EXAMPLES = int(os.environ.get("VJPGEN_FUZZ_EXAMPLES", "300"))
SEEDED = settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)


def whole_numbers(rng, shape, dtype):
    """Small enough that every sum is exact, in any order."""
    values = rng.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values, dtype)


def oracle(subscripts, operands, slot, g):
    gradient = np.zeros_like(operands[slot])
    for place in np.ndindex(gradient.shape):
        basis = np.zeros_like(gradient)
        basis[place] = 1
        column = np.einsum(subscripts, *operands[:slot], basis, *operands[slot + 1 :])
        entry = np.sum(g * np.conj(column))
        gradient[place] = entry if np.iscomplexobj(gradient) else entry.real
    return gradient


def check(subscripts, operands, rng):
    expected = np.einsum(subscripts, *operands)
    out, pullback = einsum.vjp(subscripts, *operands)
    np.testing.assert_array_equal(out, expected, strict=True)
    np.testing.assert_array_equal(einsum.forward(subscripts, *operands), expected, strict=True)
    g = whole_numbers(rng, out.shape, out.dtype)
    seen = [*operands, g, out]
    for gradients in (pullback(g), einsum.backward(g, subscripts, *operands)):
        assert len(gradients) == len(operands)
        for slot, gradient in enumerate(gradients):
            exact = oracle(subscripts, operands, slot, g)
            np.testing.assert_array_equal(gradient, exact, strict=True)
            assert gradient.flags.writeable
            assert not any(np.shares_memory(gradient, x) for x in seen)
            seen.append(gradient)


@st.composite
def equations(draw):
    """Subscripts that np.einsum takes, and shapes to go with them."""
    size = st.sampled_from([2, 3, 2, 3, 2, 1, 0])
    sizes = {label: draw(size) for label in "abcZ"}
    batch = draw(st.lists(size, max_size=2))

    def or_one(size):
        return 1 if draw(st.integers(0, 5)) == 5 else size

    terms, shapes = [], []
    for _ in range(draw(st.integers(1, 4))):
        labels = draw(st.lists(st.sampled_from("abcZ"), max_size=3))
        own = {label: or_one(sizes[label]) for label in sorted(set(labels))}
        shape = [own[label] for label in labels]
        if draw(st.booleans()):
            place = draw(st.integers(0, len(labels)))
            labels.insert(place, "...")
            shape[place:place] = map(or_one, batch[draw(st.integers(0, len(batch))) :])
        terms.append(labels)
        shapes.append(tuple(shape))
    tokens = [token for term in terms for token in (*term, ",")][:-1]
    if draw(st.integers(0, 3)):
        used = sorted(set(tokens) - {","})
        kept = [label for label in used if label == "..." or draw(st.booleans())]
        tokens += ["->", *draw(st.permutations(kept))]
    return draw(st.sampled_from(["", "", " "])).join(tokens), shapes


@SEEDED
@given(equations(), st.integers(0, 2**16), st.sampled_from(["d", "d", "f", "D", "dDf"]))
def test_any_equation_has_the_exact_gradient(equation, seed, dtypes):
    (subscripts, shapes), rng = equation, np.random.default_rng(seed)
    check(subscripts, [whole_numbers(rng, x, rng.choice(list(dtypes))) for x in shapes], rng)


@SEEDED
@given(
    st.lists(st.sampled_from([*"aabbc,, .->1", "...", "...", "->", "->"]), max_size=7).map("".join),
    st.data(),
)
def test_any_string_is_taken_or_refused_as_numpy_does(subscripts, data):
    rng = np.random.default_rng(0)
    operands = []
    for term in subscripts.partition("->")[0].split(","):
        rank = sum(map(str.isalpha, term)) + data.draw(st.sampled_from([0, 0, 0, 1]))
        shape = data.draw(st.lists(st.sampled_from([2, 2, 2, 3]), min_size=rank, max_size=rank))
        operands.append(whole_numbers(rng, shape, float))
    try:
        np.einsum(subscripts, *operands)
    except ValueError:
        for function in (einsum.forward, einsum.vjp, lambda *args: einsum.backward(0.0, *args)):
            with pytest.raises(ValueError, match="einsum"):
                function(subscripts, *operands)
    else:
        check(subscripts, operands, rng)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk->ik", [(2, 3)]),
        ("ij", [(2, 3), (2, 3)]),
        ("ij,jk->ik", [(2, 3), (2, 3)]),
        ("ij->iij", [(2, 3)]),
        ("ij->k", [(2, 3)]),
        ("ii", [(2, 3)]),
        ("ii", [(3, 1)]),
        ("i", [(2, 3)]),
        ("...i->i", [(2, 3)]),
        ("...,...", [(2,), (3,)]),
        ("i,i", [(0,), (2,)]),
        ("......", [(2,)]),
        ("é", [(2,)]),
        ("i", []),
    ],
)
def test_a_mistake_is_refused_as_in_numpy(subscripts, shapes):
    operands = list(map(np.ones, shapes))
    for function in (np.einsum, einsum.forward, einsum.vjp):
        with pytest.raises(ValueError):
            function(subscripts, *operands)


def test_a_long_chain_is_ordered_greedily_and_stays_exact():
    rng, labels = np.random.default_rng(0), "abcdefghij"
    subscripts = ",".join(labels[i : i + 2] for i in range(9))
    check(subscripts, [whole_numbers(rng, (2, 2), float) for _ in range(9)], rng)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64])
@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij,jk->k", "ij,ij->ij"])
def test_the_forward_keeps_numpys_integer_arithmetic(subscripts, dtype):
    a, b = np.random.default_rng(0).integers(0, 100, (2, 4, 4)).astype(dtype)
    expected = np.einsum(subscripts, a, b)
    np.testing.assert_array_equal(einsum.forward(subscripts, a, b), expected, strict=True)


def test_a_fixed_equation_renders_as_one_file_that_shows_its_rewritten_equations():
    rule = read_rule("""op: {inputs: [a, b], definition: 'einsum("ii,ij->j", a, b)'}""")
    source = single_file_of(rule, always_tuple=True)
    module, rng = run_source(source), np.random.default_rng(0)
    assert "for da: j,ij->ii" in module.__doc__
    assert "for db: ii,j->ij" in module.__doc__
    operands = [whole_numbers(rng, shape, float) for shape in [(3, 3), (3, 2)]]
    g = whole_numbers(rng, (2,), float)
    for slot, gradient in enumerate(module.vjp(*operands)[1](g)):
        np.testing.assert_array_equal(gradient, oracle("ii,ij->j", operands, slot, g))
