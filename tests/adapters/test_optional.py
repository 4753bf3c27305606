"""The adapters without their frameworks."""

import sys

import pytest
from commands import python

from vjpgen import adapters
from vjpgen.adapters.calls import Wrapped
from vjpgen.generated import exp


def test_importing_them_loads_no_framework_and_no_prover():
    code = "import sys, vjpgen.adapters; print({'torch', 'jax', 'sympy'} & set(sys.modules))"
    assert python("-c", code) == "set()"


@pytest.mark.parametrize("package", ["torch", "jax"])
def test_a_missing_framework_is_named(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModuleNotFoundError, match=f"pip install {package}"):
        getattr(adapters, f"to_{package}")(exp)


def test_only_a_generated_module_is_taken():
    with pytest.raises(TypeError, match="a module that vjpgen wrote"):
        Wrapped(exp.forward)
