"""Options that the rules lack and the compiler adds, against differences of NumPy itself."""

import numpy as np
import pytest
from compiled_checks import check
from programs import load

import vjpgen
from vjpgen.frontend import rewrites

A = np.array([[2.5, 0.2, -0.4], [0.3, 2.0, 0.6]])

CALLS = """
np.sum(a, where=a > 0), a.sum(1, initial=a[0, 0]), np.prod(a, 0, initial=2, where=[[True], [False]])
np.mean(a, 1, keepdims=True, where=a < 1), np.var(a, where=a < 1), a.std(1, ddof=1, where=a < 1)
np.max(a, 0, initial=1), np.amin(a, 1, where=a > 1, initial=2.2), np.amax(a[:0], 0, initial=a[0, 0])
np.min(a, initial=0), np.clip(a, max=a[1, 1] / 2), np.clip(a, min=0, max=1), np.std(a, correction=1)
np.reshape(a, (3, -1), "F"), a.reshape(6, order="F"), np.reshape(a, 6, copy=True), np.ravel(a, "F")
""".strip().splitlines()


def function_of(calls, folder):
    return load(f"import numpy as np\ndef function(a):\n    return {calls}\n", folder).function


@pytest.mark.parametrize("calls", CALLS)
def test_a_call_has_the_derivatives_and_the_precision_of_its_function(calls, tmp_path):
    model = check(function_of(calls, tmp_path), A)
    assert {x.dtype.name for x in model.forward(A.astype("float32"))} == {"float32"}


def test_every_extension_is_tried():
    assert all(f".{name.partition('.')[2]}(" in "".join(CALLS) for name in rewrites.EXTENDED)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std"])
def test_an_entry_left_out_gets_zero_even_if_it_is_nan(name, tmp_path):
    function = function_of(f"np.{name}(a, where=~np.isnan(a))", tmp_path)
    gradient = vjpgen.compile(function).grad(np.array([0.1, np.nan, 0.1, 0.1]))
    expected = {"sum": 1, "prod": 0.01, "mean": 1 / 3}.get(name, 0)
    np.testing.assert_allclose(gradient, [expected, 0, expected, expected], rtol=1e-14, atol=1e-30)
