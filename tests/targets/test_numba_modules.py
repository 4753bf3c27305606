"""Modules for the target numba. `make native` runs the tests of every module on them."""

import importlib
import logging
import sys

import numpy as np
import pytest
from commands import vjpgen

from vjpgen.targets.numba import arithmetic

RULE = "damped: {inputs: [x], definition: x * exp(-x * x)}\n"


@pytest.fixture
def written(here, monkeypatch):
    def write(rule=RULE):
        (here / "rules.yaml").write_text(rule)
        assert vjpgen("gen", "rules.yaml", "--target", "numba", "-o", "fast").exit_code == 0
        monkeypatch.syspath_prepend(here)
        return importlib.import_module("fast.damped")

    yield write
    for name in [x for x in sys.modules if x.partition(".")[0] == "fast"]:
        del sys.modules[name]


def assert_is_right(module):
    x = np.linspace(-3, 3, 12).reshape(3, 4).T
    slope = (1 - 2 * x * x) * np.exp(-x * x)
    out, pullback = module.vjp(x)
    np.testing.assert_allclose([out, module.forward(x)], [x * np.exp(-x * x)] * 2, rtol=1e-13)
    np.testing.assert_allclose([pullback(x), module.backward(x, x)], [x * slope] * 2, rtol=1e-13)


def test_a_module_has_kernels_and_says_how_they_were_checked(written, caplog):
    module = written()
    assert "They are not proved: each was compiled, and tested" in " ".join(module.__doc__.split())
    with caplog.at_level(logging.DEBUG, "vjpgen"):
        caplog.clear()
        assert_is_right(module)
    assert not caplog.records
    assert module._pullback_entries_kernel.signatures


def test_a_kernel_that_is_wrong_is_left_out(written, monkeypatch):
    monkeypatch.setitem(arithmetic._IN_MAPS, "exp", "vector_expm1({})")
    module = written()
    assert "every call runs this NumPy code" in " ".join(module.__doc__.split())
    assert_is_right(module)


def test_a_module_keeps_the_stable_formulas_that_were_found(written):
    module, x = written("damped: {inputs: [x], definition: log(1 + exp(x))}\n"), [-40.0, 800.0]
    np.testing.assert_allclose(module.forward(x), [np.exp(-40), 800], rtol=1e-12)
    np.testing.assert_allclose(module.backward([1.0, 1.0], x), [np.exp(-40), 1], rtol=1e-12)
