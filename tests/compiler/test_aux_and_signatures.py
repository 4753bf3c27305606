"""`has_aux`, `hessp`, and the signatures that methods show."""

import collections
import dataclasses
import inspect
import pickle
import runpy

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import vjpgen
from vjpgen.cli.main import main

Report = collections.namedtuple("Report", "worst label")
TOKEN = object()
X = np.array([1.0, -2.0, 3.0])


def with_report(x, scale=2.0):
    cubes = np.where(x > -5, x**3, 0.0)
    history = [float(entry) for entry in np.unique(cubes)]
    aux = {"cubes": cubes, "report": Report(np.max(cubes), "max"), "history": history}
    return scale * np.sum(cubes), {**aux, "token": TOKEN}


def assert_is_report(aux):
    assert_array_equal(aux["cubes"], X**3)
    assert aux["report"] == (27.0, "max") and type(aux["report"]) is Report
    assert aux["history"] == [-8.0, 1.0, 27.0] and aux["token"] is TOKEN


@pytest.mark.parametrize("general", [False, True])
def test_aux_is_returned_where_jax_returns_it(general):
    model = vjpgen.compile(with_report, has_aux=True)
    call = model._module.get if general else lambda name: getattr(model, name)
    (value, first), gradient = call("value_and_grad")(X)
    again, second = call("grad")(X)
    out, pullback, third = call("vjp")(X)
    for aux in (first, second, third, call("forward")(X)[1], model.jvp(X, X)[2]):
        assert_is_report(aux)
    assert value == out == 40.0
    for found in (gradient, again, pullback(1.0), call("backward")(1.0, X)):
        assert_allclose(found, 6 * X**2)
    assert_allclose(model.hvp(np.ones(3), X), 12 * X)


@dataclasses.dataclass(frozen=True)
class Metrics:
    mean: float
    report: Report


def with_metrics(x):
    return np.sum(x**2), Metrics(float(np.mean(x)), Report(np.max(x), "max"))


def test_aux_may_be_an_object_that_the_function_makes(tmp_path):
    gradient, aux = vjpgen.compile(with_metrics, has_aux=True).grad(X)
    assert_allclose(gradient, 2 * X)
    assert aux == with_metrics(X)[1]
    command = ["compile", f"{__file__}:with_metrics", "--has-aux", "--only", "grad", "-o"]
    assert CliRunner().invoke(main, [*command, str(tmp_path / "out.py")]).exit_code == 0
    _, written = runpy.run_path(tmp_path / "out.py")["grad"](X)
    assert (written.mean, written.report.worst) == (aux.mean, 3.0)


def test_changing_aux_leaves_a_pullback_as_it_was():
    def f(x):
        grown = np.exp(x)
        return np.sum(grown), grown

    _, pullback, aux = vjpgen.compile(f, has_aux=True).vjp(X)
    aux[:] = 0
    assert_allclose(pullback(1.0), np.exp(X))


def test_aux_survives_a_gradient_that_starts_again():
    def f(x):
        return np.sum(np.sqrt(x)[1:]), "done"

    with np.errstate(all="ignore"):
        gradient, aux = vjpgen.compile(f, has_aux=True).grad(np.array([0.0, 4.0]))
    assert (gradient.tolist(), aux) == ([0.0, 0.25], "done")


def test_a_function_without_aux_is_refused():
    with pytest.raises(vjpgen.CompileError, match="return value, aux"):
        vjpgen.compile(lambda x: np.sum(x), has_aux=True)


def quartic(p: np.ndarray, weights, *, power: int = 4):
    return np.sum(weights * p**power)


@pytest.mark.parametrize("wrt", ["p", ("p",)])
def test_hessp_takes_the_direction_second(wrt):
    model, v = vjpgen.compile(quartic, wrt), np.array([1.0, 0.5, 2.0])
    assert_allclose(model.hessp(X, v, 2.0), 24 * X**2 * v)
    assert_allclose(model.hessp(X, v, weights=1.0, power=3), 6 * X * v)


def test_hessp_needs_the_first_parameter():
    with pytest.raises(vjpgen.CompileError, match="first parameter"):
        vjpgen.compile(quartic, "weights").hessp(X, X, X)


def test_methods_show_the_parameters_of_the_function():
    model = vjpgen.compile(quartic)
    for method in (model, model.forward, model.grad, model.value_and_grad):
        assert inspect.signature(method) == inspect.signature(quartic)
    copy = pickle.loads(pickle.dumps(model.hessp))
    assert str(inspect.signature(copy)) == "(p, p_, weights, *, power=4)"
    assert [*inspect.signature(model.backward).parameters] == ["g", "p", "weights", "power", "wrt"]
