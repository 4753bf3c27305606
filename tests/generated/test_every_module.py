"""The calling convention and the gradients of every generated module."""

import pkgutil

import differences
import numpy as np
import pytest
from differences import draw
from op_cases import CASES

import vjpgen.generated
from vjpgen.registry.registry import built_in_rules

# Where NumPy hands back its argument's memory, so does the forward.
VIEWS = ("reshape", "transpose", "matrix_transpose", "broadcast_to", "real", "imag")
VIEWS += ("expand_dims",)

every_case = pytest.mark.parametrize("case", CASES, ids=str)
every_pair = pytest.mark.parametrize("case", [x for x in CASES if len(x.shapes) > 1], ids=str)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def as_tuple(case, gradients):
    assert isinstance(gradients, tuple) == (len(case.shapes) > 1 or case.op == "einsum")
    return gradients if isinstance(gradients, tuple) else (gradients,)


def assert_close(found, expected, *dtypes):
    single = any(np.dtype(dtype).char in "fF" for dtype in dtypes)
    tolerance = 2e-4 if single else 1e-8
    assert np.shape(found) == np.shape(expected)
    scale = max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * scale / 10)


def check_against_reference(case, arrays, rng):
    dtypes = [x.dtype for x in arrays]
    expected = case.expected(*arrays)
    out, pullback = case.call("vjp", arrays)
    assert_close(out, expected, *dtypes)
    assert out.dtype == expected.dtype
    g = draw(rng, out.shape, out.dtype)
    gradients = as_tuple(case, pullback(g))
    assert len(gradients) == len(arrays)
    for index, gradient in enumerate(gradients):
        assert type(gradient) is np.ndarray
        assert gradient.dtype == dtypes[index]
        assert_close(gradient, differences.gradient(case.expected, arrays, index, g), *dtypes)
    np.testing.assert_array_equal(case.call("forward", arrays), out, strict=True)
    for again, gradient in zip(
        as_tuple(case, case.call("backward", arrays, g)), gradients, strict=True
    ):
        assert again.dtype == gradient.dtype
        assert_close(again, gradient, *dtypes)


@every_case
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_the_tangent_matches_differences_of_the_reference(case, dtype, rng):
    arrays = case.arrays(rng, dtype if case.takes_complex else dtype.replace("complex128", "f8"))
    tangents = [draw(rng, x.shape, x.dtype) for x in arrays]
    bare = len(arrays) == 1 and case.op != "einsum"
    out, tangent = case.call("jvp", arrays, tangents[0] if bare else tuple(tangents))
    assert_close(out, case.expected(*arrays), dtype)
    assert tangent.dtype == out.dtype
    assert tangent.shape == out.shape
    assert not any(np.shares_memory(tangent, x) for x in (out, *arrays, *tangents))
    g, wide = draw(rng, out.shape, out.dtype), list(map(differences.widen, arrays))
    slopes = [differences.slope(case.expected, wide, i, g, x) for i, x in enumerate(tangents)]
    assert_close(np.vdot(g, tangent).real, sum(slopes), dtype)


def test_every_rule_has_a_module_and_every_module_a_case():
    modules = {x.name for x in pkgutil.iter_modules(vjpgen.generated.__path__) if not x.ispkg}
    assert modules == {x.name for x in built_in_rules().values() if x.declaration.spec.module}
    assert modules == {case.op for case in CASES}


@every_case
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128", "complex64"])
def test_output_and_gradients_match_the_reference(case, dtype, rng):
    arrays = case.arrays(rng, dtype)
    if dtype.startswith("complex") and not case.takes_complex:
        with pytest.raises(TypeError, match=f"{case.op}: .* real numbers"):
            case.call("vjp", arrays)
    else:
        check_against_reference(case, arrays, rng)


@every_pair
def test_each_gradient_keeps_its_own_dtype_among_mixed_inputs(case, rng):
    for other in ("float32", "complex128") if case.takes_complex else ("float32",):
        for index in range(len(case.shapes)):
            arrays = case.arrays(rng, "float64")
            arrays[index] = case.arrays(rng, other)[index]
            check_against_reference(case, arrays, rng)


@pytest.mark.parametrize("case", [x for x in CASES if x.integers], ids=str)
def test_integers_give_numpys_output_and_float64_gradients(case, rng):
    integers = case.integers(*(rng.integers(1, 4, shape) for shape in case.shapes.values()))
    floats = [x.astype(float) for x in integers]
    out, expected = case.call("forward", integers), case.expected(*integers)
    assert out.dtype == expected.dtype
    assert_close(out, expected)
    g = draw(rng, out.shape)
    on_floats = as_tuple(case, case.call("backward", floats, g))
    for found in (case.call("vjp", integers)[1](g), case.call("backward", integers, g)):
        for gradient, expected in zip(as_tuple(case, found), on_floats, strict=True):
            assert gradient.dtype == np.float64
            assert_close(gradient, expected)


def strided(x):
    spaced = np.empty((*x.shape, 2), x.dtype)[..., 0]
    spaced[...] = x
    return spaced


FORMS = {
    "python": lambda x: x.tolist() if x.size else x,
    "strided": strided,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "column-major": lambda x: np.array(x, order="F"),
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
}


@every_case
def test_the_form_of_an_argument_changes_nothing(case, rng):
    arrays = case.arrays(rng, "float64")
    out, pullback = case.call("vjp", arrays)
    g = draw(rng, out.shape)
    for form in FORMS.values():
        other_out, other_pullback = case.call("vjp", [form(x) for x in arrays])
        assert_close(other_out, out)
        pairs = zip(
            as_tuple(case, other_pullback(form(g))), as_tuple(case, pullback(g)), strict=True
        )
        for found, expected in pairs:
            assert_close(found, expected)


@every_case
@pytest.mark.parametrize("writeable", [True, False], ids=["writable", "read-only"])
def test_gradients_own_their_memory_and_nothing_else_changes(case, writeable, rng):
    arrays = case.arrays(rng, "float64")
    g = draw(rng, np.shape(case.expected(*arrays)))
    given = [*arrays, g]
    originals = [x.copy() for x in given]
    for x in given:
        x.flags.writeable = writeable
    out, pullback = case.call("vjp", arrays)
    original_out = np.copy(out)
    is_view = case.op in VIEWS or (case.op == "einsum" and case.first == ("ij->ji",))
    assert is_view or not any(np.shares_memory(out, x) for x in given)
    expected = [x.copy() for x in as_tuple(case, pullback(g))]
    seen = [*given, out]
    for run in (pullback, pullback, lambda g: case.call("backward", arrays, g)):
        for gradient, first_time in zip(as_tuple(case, run(g)), expected, strict=True):
            assert_close(gradient, first_time)
            assert not any(np.shares_memory(gradient, x) for x in seen)
            gradient[...] = np.nan
            seen.append(gradient)
    for now, before in zip([*given, out], [*originals, original_out], strict=True):
        np.testing.assert_array_equal(now, before)


@pytest.mark.parametrize("case", [x for x in CASES if x.op in VIEWS or x.op == "einsum"], ids=str)
def test_forward_is_a_view_where_numpys_is(case, rng):
    arrays = case.arrays(rng, "complex128")
    out, expected = case.call("forward", arrays), case.expected(*arrays)
    assert np.shares_memory(out, arrays[0]) == np.shares_memory(expected, arrays[0])


@every_case
def test_wrt_takes_names_positions_and_tuples(case, rng):
    arrays, names = case.arrays(rng, "float64"), list(case.shapes)
    out, pullback = case.call("vjp", arrays)
    g = draw(rng, out.shape)
    everything = as_tuple(case, pullback(g))
    for run in (
        lambda wrt: case.call("vjp", arrays, wrt=wrt)[1](g),
        lambda wrt: case.call("backward", arrays, g, wrt=wrt),
    ):
        for index, name in enumerate(names):
            assert_close(run(name), everything[index])
            assert_close(run(index), everything[index])
            (alone,) = run((name,))
            assert_close(alone, everything[index])
        for found, expected in zip(run((*names[:0:-1], 0)), everything[::-1], strict=True):
            assert_close(found, expected)
        assert run(()) == ()
        for wrong in ("nothing", len(names), -1, (0, names[0])):
            with pytest.raises(ValueError, match=f"{case.op}: wrt"):
                run(wrong)


@every_case
def test_a_cotangent_is_never_broadcast(case, rng):
    arrays = case.arrays(rng, "float64")
    out, pullback = case.call("vjp", arrays)
    for shape in {(), (1,), (1, *out.shape), (1,) * out.ndim} - {out.shape}:
        for run in (pullback, lambda g: case.call("backward", arrays, g)):
            with pytest.raises(ValueError, match=case.op) as error:
                run(np.ones(shape))
            assert str(shape) in str(error.value)
            assert str(out.shape) in str(error.value)
