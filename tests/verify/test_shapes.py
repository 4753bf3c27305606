"""A rule that no prover reaches at all sizes may be proved at small ones, and says so."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import vjpgen
from rendering import read_rule
from verdicts import report_of

from vjpgen.passes.program import build_program
from vjpgen.verify.claims import Subject
from vjpgen.verify.coverage import groups
from vjpgen.verify.shapes.grids import as_grid, plain
from vjpgen.verify.shapes.machine import GridMachine
from vjpgen.verify.shapes.prover import WrongAt, prove_at_shapes
from vjpgen.verify.verdict import Verdict

ROW = "inputs: {x: n}, definition:"
STEPS = f"{ROW} 'x[1:] - x[:-1]'"
DECAY = '"h = 0\\nfor i in range(x.size):\\n  h = a * h + x[i]\\nh"'
POWERS = '"d = g * ones_like(x)\\nfor i in range(x.size):\\n  d = d * where({}, a, 1)\\nd"'
# The fields that a right and a wrong rule share, then the right backward, then the wrong one.
RULES = [
    (STEPS, "'pad(g, (1, 0)) - pad(g, (0, 1))'", "'pad(g, (0, 1)) - pad(g, (1, 0))'"),
    (f"{ROW} 'x[::-1] * x'", "'(g + g[::-1]) * x[::-1]'", "'(g + g[::-1]) * roll(x, 1)'"),
    (f"{ROW} 'sum(x[::-1])'", "g * ones_like(x)", "g * x / x"),
    (f"{ROW} 'sum(x[::-1])'", "g * ones_like(x)", "g * (arange(x.size) != 5)"),
    (
        f"{ROW} 'x[::-1] * x[0]', complex: true",
        "'g[::-1] * conj(x[0]) + (arange(x.size) == 0) * sum(g * conj(x[::-1]))'",
        "'g[::-1] * conj(x[0]) + (arange(x.size) == 0) * sum(g * x[::-1])'",
    ),
    (f"{ROW} 'softmax(x[::-1])'", "'(out * (g - sum(g * out)))[::-1]'", "out * (g - sum(g * out))"),
    (
        f"params: {{a: 0.5}}, {ROW} {DECAY}",
        POWERS.format("arange(x.size) < i"),
        POWERS.format("arange(x.size) <= i"),
    ),
]


@pytest.mark.parametrize(("fields", "right", "wrong"), RULES)
def test_the_prover_tells_right_from_wrong(fields, right, wrong):
    report = report_of(f"{fields}, backward: {right}")
    assert report.verdict is Verdict.AT_SHAPES, report.detail
    assert report.claim().startswith("Proved in exact arithmetic at these shapes only: every size")

    subject = Subject(build_program(read_rule(f"op: {{{fields}, backward: {wrong}}}")))
    covered = list(groups(subject))
    with pytest.raises(WrongAt):
        prove_at_shapes(subject, covered, covered[0].cases[0][0])
    assert report_of(f"{fields}, backward: {wrong}").verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    "rule",
    [
        f"{ROW} 'sum(x[::-1])', backward: g * ones_like(x) * (x.size < 100000)",
        f"{ROW} 'sum(x[::-1])', backward: g * (arange(x.size) < 1e5)",
        f"{ROW} 'sum(x[::-1][:100000])', backward: g * ones_like(x)",
        f"{ROW} 'sum(x[::-1][:40])', backward: g * ones_like(x)",
        "inputs: {x: h w}, definition: 'sum(x[3:-3, 3:-3] ** 2)', backward: zeros_like(x)",
        f"{ROW} 'x[3:] - x[:-3]',"
        " backward: 'setitem(setitem(0 * x, slice(3, None), g), slice(None, -3), -g)'",
        f'{ROW} cumsum(x), backward: "d = g\\nfor s in (1, 2, 4, 8):\\n'
        '  d = add_at(d, slice(None, -s), d[s:])\\nd"',
        f"{ROW} sum(x), backward: g * ones_like(x) * (sqrt(x.size) < 1000)",
        f"{ROW} sum(x), backward: g * ones_like(x) * (1 / x.size > 1e-6)",
        f"{ROW} sum(x), backward: 'g * ones_like(x) * minimum(1, 1e6 / x.size)'",
    ],
)
def test_a_rule_that_is_right_only_while_arrays_are_small_does_not_pass(rule):
    assert not report_of(rule).passes


def test_a_param_that_counts_is_proved_only_as_far_as_the_sizes():
    loop = '"for i in range(steps):\\n  x = x / 2 + sum(x)\\nx"'
    report = report_of(f"params: {{steps: {{default: 50, kind: size}}}}, {ROW} {loop}")
    assert report.scope.endswith("steps from 1 to 6")
    assert "needs `kind: size`" in report_of(f"params: {{steps: 3}}, {ROW} {loop}").detail


def test_the_command_and_the_module_name_the_shapes(here):
    Path("r.yaml").write_text(f"op: {{{STEPS}, backward: {RULES[0][1]}}}")
    (found,) = json.loads(vjpgen("verify", "r.yaml", "--json").stdout)["rules"]
    assert (found["verdict"], found["passes"]) == ("proved-at-shapes", True)
    assert found["scope"] == "every size from 1 to 6; real inputs; x of rank 1"
    assert vjpgen("gen", "r.yaml", "-o", "out").exit_code == 0
    text = " ".join(Path("out/op.py").read_text().split())
    assert "at these shapes only: every size from 1 to 6" in text
    assert "for all sizes" not in text


A, B = np.random.default_rng(0).integers(-9, 10, (2, 3, 3))


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("matmul", (A, B), A @ B),
        ("einsum", ("ij,jk,k->i", (A, B, A[0])), A @ B @ A[0]),
        ("convolve", (A[0], B[0], "full"), np.convolve(A[0], B[0])),
        ("differences", (A, 2, 1, 1, False), np.diff(A, 2)),
        ("pad", (A, 1, 7), np.pad(A, 1, constant_values=7)),
        ("concatenate", ((A, B), 1), np.hstack([A, B])),
        ("tril", (A, -1), np.tril(A, -1)),
        ("cumsum", (A, 0, None), A.cumsum(0)),
        ("min", (A, 1, False, -5), A.min(1, initial=-5)),
        ("prod", (A, 0, None, True), A.prod(0, keepdims=True)),
        ("product_of_others", (A[0], 0), [np.delete(A[0], i).prod() for i in range(3)]),
    ],
)
def test_a_primitive_on_grids_of_constants_gives_what_numpy_does(name, args, expected):
    def grids(value):
        if isinstance(value, tuple):
            return tuple(map(grids, value))
        return as_grid(value) if isinstance(value, np.ndarray) else value

    got = plain(GridMachine(max_only_shifts=False).apply(name, list(grids(args))))
    np.testing.assert_array_equal(got, expected, strict=isinstance(expected, np.ndarray))
