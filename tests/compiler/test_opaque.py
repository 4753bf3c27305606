"""Opaque functions, whose backward is their author's, and the check of it against differences."""

import math
import pickle

import numpy as np
import pytest
from commands import python
from commands import vjpgen as command
from compiled_checks import check

import vjpgen

V, AREA = np.array([1.0, 2.0, 3.0]), np.array([0.5, 0.25, 2.0])


@vjpgen.opaque
def drag(velocity, area, density=1.2):
    try:  # which the compiler would refuse
        return density * area * velocity**2
    finally:
        pass


@drag.backward
def _(g, out, velocity, area, density):
    g *= 2  # a copy, so it harms nothing
    return g * out / velocity, None, np.sum(g * out) / density / 2


erf = vjpgen.opaque(math.erf)
erf.backward(lambda g, out, x: g * 2 / math.sqrt(math.pi) * math.exp(-x * x))


@vjpgen.opaque
def moments(table):
    return table["x"].sum() * table["count"], table["x"] ** 2


@moments.backward
def _(g, out, table):
    return {"x": g[0] * table["count"] + 2 * g[1] * table["x"]}


def flight(v, area):
    for _ in range(3):
        v = v - 0.01 * drag(v, area=area) + 0.01 * drag(v, area, v[0])
    total, squares = moments({"x": v, "count": 2})
    return erf(total / 20) + squares[1]


def with_backward(backward):
    function = vjpgen.opaque(lambda a, b: a * b)
    function.backward(backward)
    return function


def test_compiled_code_calls_the_backward_and_says_that_it_assumes_it():
    model = check(flight, V, AREA, second=False)
    assert "assumes the backward of drag, moments, erf" in " ".join(model.source.split())
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).grad(V, AREA), model.grad(V, AREA)
    )
    assert drag(2.0, 1.0, density=1.0) == 4.0
    vjpgen.check(model, at=(V, AREA))
    with pytest.raises(vjpgen.CompileError, match="is opaque, so it has no second derivative"):
        model.hvp(V, V, AREA)
    with pytest.raises(ValueError, match="drag gives None for area"):
        vjpgen.compile(flight, wrt="area").grad(V, AREA)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda g, out, a, b: g * b, "for each of its 2 arguments, but gives 1"),
        (lambda g, out, a, b: (g * b, g * a, None), "but gives 3"),
        (lambda g, out, a, b: (np.sum(g * b), None), r"gradient of a has shape \(\)"),
    ],
)
def test_a_gradient_of_the_wrong_form_is_an_error(backward, message):
    product = with_backward(backward)
    with pytest.raises(ValueError, match=f"backward of <lambda>.*{message}"):
        vjpgen.compile(lambda a: product(a, AREA).sum()).grad(V)


def test_a_function_without_a_backward_serves_only_for_data():
    table = vjpgen.opaque(np.cumsum)
    assert vjpgen.compile(lambda a, b: a * table(b)[-1]).grad(1.0, V) == 6
    with pytest.raises(vjpgen.CompileError, match="cumsum is opaque and has no backward"):
        vjpgen.compile(lambda a: table(a)[-1])


def test_a_function_that_changes_its_argument_is_refused():
    double = vjpgen.opaque(lambda a: np.multiply(a, 2, out=a))
    double.backward(lambda g, out, a: 2 * g)
    with pytest.raises(ValueError, match="changes an argument"):
        vjpgen.compile(lambda a: double(a).sum()).grad(V)


def test_the_check_shows_the_entry_that_is_wrong():
    vjpgen.check(drag, at=(V, AREA))
    vjpgen.check(drag, at=(np.float32(V), np.float32(AREA)))
    vjpgen.check(erf, at=1e-12)
    vjpgen.check(moments, at=({"x": V, "count": 2},))
    vjpgen.check(with_backward(lambda g, out, a, b: (g * b.conj(), g * a.conj())), at=(V + 1j, V))
    a, slip = np.linspace(1, 2, 1000), 1 + 0.01 * (np.arange(1000) == 617)
    wrong = with_backward(lambda g, out, a, b: (g * b, g * a * slip))
    with pytest.raises(AssertionError, match=r"of out\[617\] in b\[617\] = .* differences give"):
        vjpgen.check(wrong, at=(a, a))
    with pytest.raises(AssertionError, match=r"in a\[617\]"):
        vjpgen.check(vjpgen.compile(lambda a: wrong(a, a)), at=(a,))


def test_unreadable_code_is_pointed_here():
    unreadable = eval("lambda x: x * x")
    for function in (lambda x: unreadable(x), lambda x: math.nextafter(x, 1.0)):
        with pytest.raises(vjpgen.CompileError, match=r"vjpgen\.opaque"):
            vjpgen.compile(function)


def test_a_written_file_imports_the_function(tmp_path):
    (tmp_path / "physics.py").write_text(
        "import vjpgen\n"
        "cube = vjpgen.opaque(lambda x: x**3)\n"
        "cube.backward(lambda g, out, x: 3 * g * x**2)\n"
        "def loss(x):\n    return 2 * cube(x)\n"
    )
    written = tmp_path / "written.py"
    done = command("compile", f"{tmp_path}/physics.py:loss", "-o", written, "--only", "grad")
    assert done.exit_code == 0, done.output
    assert python("-c", "import written; print(written.grad(2.0))", cwd=tmp_path) == "24.0"
