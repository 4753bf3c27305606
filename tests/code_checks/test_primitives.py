"""Support code is held against the formulas that the provers use."""

import ast
import json
import re

import numpy as np
import pytest
from commands import vjpgen
from mpmath import mp
from verdicts import outcome_of

from tools.mutate import support
from vjpgen.code_checks import primitives
from vjpgen.code_checks.precisions import binary
from vjpgen.ir.primitives import PRIMITIVES
from vjpgen.registry.registry import built_in_rules
from vjpgen.support import window_products
from vjpgen.verify.formulas import formulas, has_formula
from vjpgen.verify.numeric.machine import NumericMachine


def test_every_primitive_in_support_code_has_a_formula_and_calls():
    ours = {x.name for x in PRIMITIVES.values() if x.is_trusted and x.home.startswith(".")}
    assert ours - set(primitives.tried_names()) == set()


def only_refuses(statement):
    return isinstance(statement, ast.Raise) or (
        isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Raise)
    )


def statements_in(node):
    for child in ast.iter_child_nodes(node):
        if not only_refuses(child):
            is_bare = isinstance(child, ast.AnnAssign) and not child.value
            if isinstance(child, ast.stmt) and not (is_bare or isinstance(child, ast.Expr)):
                yield child
            yield from statements_in(child)


def in_numpy():
    """Tracing checks the others."""
    return set(primitives.tried_names()).difference(*support.users().values())


def test_the_calls_agree_with_the_formulas_and_reach_every_line():
    assert [x for x in map(primitives.fault_in, in_numpy()) if x] == []
    missed = [
        f"{module}.py:{x.lineno}"
        for module in support.users()
        for _, function in support.definitions(module)
        for x in statements_in(function)
        if not any(line in support.reached(module) for line in range(x.lineno, x.end_lineno + 1))
    ]
    assert missed == [], "add a `@tried` line in rules/primitives that reaches these"


IN_RULES = [x for x in PRIMITIVES if x in formulas() and not PRIMITIVES[x].for_functions]


@pytest.mark.parametrize("name", [x for x in IN_RULES if formulas()[x].graph and x != "as_dtype"])
def test_sampling_gives_a_primitive_the_meaning_of_its_formula(name):
    def exact(value):
        if isinstance(value, tuple):
            return tuple(map(exact, value))
        return (
            binary(value) if isinstance(value, np.ndarray) and value.dtype.kind in "fc" else value
        )

    def is_plain(trial):
        options, arrays = trial.call.options, [x for x in trial.args if isinstance(x, np.ndarray)]
        is_small = all(0 < x.size <= 60 and np.isfinite(x).all() for x in arrays)
        return (
            is_small
            and trial.code in "dD"
            and not (options.expect or options.raises or options.part)
        )

    trials = list(filter(is_plain, primitives.trials(name)))
    assert trials or has_formula(name)
    for trial in trials[:: len(trials) // 3 + 1]:
        with mp.workdps(40):
            value = NumericMachine().apply(name, list(exact(trial.args)))
        floats = tuple(map(as_floats, value)) if isinstance(value, tuple) else as_floats(value)
        assert trial.difference(floats, trial.expected) is None, trial.call.text


def as_floats(value):
    return np.asarray(value).astype(complex)


def test_a_slip_on_the_path_of_large_images_fails_the_rule(monkeypatch):
    text = (support.FOLDER / "window_products.py").read_text()
    slipped = text.replace("before - rows.start * stride", "before - rows.start")
    assert slipped != text
    function = next(x for x in ast.parse(slipped).body if getattr(x, "name", "") == "matmul_fold")
    monkeypatch.setattr(primitives, "fault_in", primitives.fault_in.__wrapped__)
    with support.planted("window_products", window_products, function):
        report = outcome_of(built_in_rules()["conv2d"]).report
    assert not report.passes
    assert "support code differs from its formula: at matmul_fold(" in report.detail


@pytest.mark.parametrize(
    ("definition", "assumed"),
    [("x**3", ()), ("cumsum(x)", ("cumsum", "reverse_cumsum"))],
)
def test_a_verdict_and_its_module_name_what_they_assume(definition, assumed):
    outcome = outcome_of(f"inputs: {{x: n}}, definition: '{definition}'")
    assert outcome.report.assumes == assumed
    header = outcome.module.text.split('"""')[1]
    assert all(f"`{name}`" in header for name in assumed)
    assert ("Assumes" in header) == bool(assumed)


def test_the_commands_and_a_compiled_file_name_what_they_assume(tmp_path):
    rules, page, file = (tmp_path / x for x in ("rules.yaml", "audit.html", "compiled.py"))
    rules.write_text("running: {inputs: {x: n}, definition: cumsum(x)}\n")
    (tmp_path / "loss.py").write_text("import numpy as np\ndef f(x): return np.cumsum(x) @ x\n")
    (record,) = json.loads(vjpgen("verify", rules, "--json").stdout)["rules"]
    assert record["assumes"] == ["cumsum", "reverse_cumsum"]
    assert re.search("Assumes +cumsum, reverse_cumsum", vjpgen("explain", "running", rules).stdout)
    vjpgen("audit", rules, "-o", page)
    assert "Assumes</dt><dd><code>cumsum</code>, <code>reverse_cumsum" in page.read_text()
    vjpgen("compile", f"{tmp_path / 'loss.py'}:f", "-o", file)
    assert re.search("Assumes the trusted primitives [^.]*`reverse_cumsum`", file.read_text())
