"""The text of a module, and names that must not be confused in it."""

import ast
import importlib
import inspect

import numpy as np
import pytest
from rendering import module_of, run_source, single_file_of

from tools.calls.trials import search
from vjpgen.errors import UserError
from vjpgen.registry.registry import built_in_rules


def test_a_module_has_short_lines_and_no_unused_name(op):
    text = inspect.getsource(importlib.import_module(f"vjpgen.generated.{op}"))
    assert max(map(len, text.splitlines())) <= 88
    for function in (x for x in ast.parse(text).body if isinstance(x, ast.FunctionDef)):
        names = [x for x in ast.walk(function) if isinstance(x, ast.Name)]
        stored = {x.id for x in names if isinstance(x.ctx, ast.Store)}
        assert stored - {"_"} <= {x.id for x in names if isinstance(x.ctx, ast.Load)}


@pytest.mark.parametrize(
    "name", ["einsum", "layer_norm", "matmul", "solve_banded_triangular", "solve_triangular", "sum"]
)
def test_a_single_file_imports_only_libraries_and_agrees_with_the_package(name):
    rule = built_in_rules()[name]
    trial = next(x for x in search(rule).trials if not x.is_empty)
    source = single_file_of(rule, always_tuple=rule.variadic)
    imports = [x for x in ast.walk(ast.parse(source)) if isinstance(x, ast.ImportFrom)]
    assert not any(x.level or x.module.startswith("vjpgen") for x in imports)
    args, keywords = trial.call.spread()
    (out, pullback), (expected, packaged) = (
        module.vjp(*args, **keywords) for module in (run_source(source), trial.call.module)
    )
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_equal(pullback(out), packaged(out))


def test_a_shape_is_not_read_from_a_name_that_has_moved_on():
    module = module_of("""
        op:
          inputs: [x, y]
          definition: reshape(exp(x + y), (-1,)) * 2
    """)
    dx, dy = module.vjp(np.zeros((2, 1)), np.zeros(3))[1](np.ones(6))
    np.testing.assert_array_equal(dx, [[6], [6]])
    np.testing.assert_array_equal(dy, [4, 4, 4])


def test_carried_values_change_all_at_once():
    module = module_of("""
        op:
          inputs: [x, y]
          definition: |
            for _ in range(10):
                x, y = y, x + y
            x
    """)
    out, pullback = module.vjp(0.0, 1.0)
    assert (out, *pullback(1.0)) == (55, 34, 55)


def test_the_authors_names_survive_and_cannot_clash_with_the_generators():
    module = module_of("""
        op:
          inputs: [x]
          definition: |
            wanted = sin(x)
            unbroadcast = wanted * x
            ripple = cos(unbroadcast)
            ripple * wanted
    """)
    assert "ripple = np.cos(" in module.source
    x = 0.5 + 1e-30j
    expected = (np.cos(np.sin(x) * x) * np.sin(x)).imag / 1e-30
    assert module.backward(1.0, 0.5) == pytest.approx(expected, rel=1e-14)


def test_an_argument_cannot_take_a_name_that_generated_code_uses():
    with pytest.raises(UserError, match="rename this argument"):
        module_of("op: {inputs: [wanted], definition: 2 * wanted}")


def test_a_summary_cannot_end_the_docstring():
    module = module_of(
        r"""op: {summary: 'a \n ""QUOTE b', inputs: [x], definition: x}""".replace("QUOTE", '"')
    )
    assert module.__doc__.startswith('a \\n """ b')
