"""Rules that index, join or have several outputs: the provers accept no wrong one."""

import pytest
from rendering import read_rule
from verdicts import provers_accept, report_of

VECTOR, MATRIX = "inputs: {x: n}", "inputs: {x: m n}"
LABELLED = f"{MATRIX}\n  params: {{t: {{kind: indices}}}}\n  domain: t.ndim == 1"
SHIFTED = f"{VECTOR}\n  params: {{k: {{kind: integer}}}}"
PAIR = f"{VECTOR}\n  outputs: [a, b]"
ONE_HOT = "scatter_along_axis(g[:, None], t[:, None], -1, x.shape)"
BY_ROW = "unbroadcast(g[:, None], (len(x), 1))"

# The keys of a rule, its definition, the right backward, and wrong ones.
RULES = {
    "slice": (
        VECTOR,
        "x[1:] * x[:-1]",
        "scatter_add(g * x[:-1], slice(1, None, None), x.shape)"
        " + scatter_add(g * x[1:], slice(None, -1, None), x.shape)",
        ["2 * scatter_add(g * x[:-1], slice(1, None, None), x.shape)"],
    ),
    "last": (VECTOR, "x[-1]", "scatter_add(g, -1, x.shape)", ["scatter_add(g, 0, x.shape)"]),
    "label": (
        LABELLED,
        "take_along_axis(x - sum(x * x, -1, keepdims=True), t[:, None], -1)[:, 0]",
        f"{ONE_HOT} - 2 * x * {BY_ROW}",
        [
            f"{ONE_HOT} * (1 - 2 * x)",
            f"{ONE_HOT.replace('t[:, None]', 't[:, None] * 0')} - 2 * x * {BY_ROW}",
        ],
    ),
    "roll": (SHIFTED, "roll(x, k)", "roll(g, -k)", ["roll(g, k)", "g", "flip(g)"]),
    "flip": (MATRIX, "flip(x, 0)", "flip(g, 0)", ["g", "flip(g)", "flip(g, 1)"]),
    "join": (
        VECTOR,
        "concatenate((x, 2 * x))",
        "split_like(g, (x, x), 0)[0] + 2 * split_like(g, (x, x), 0)[1]",
        ["3 * split_like(g, (x, x), 0)[0]"],
    ),
    "stack": (VECTOR, "stack((x, 2 * x))", "g[0] + 2 * g[1]", ["g[1] + 2 * g[0]", "3 * g[0]"]),
    "pad": (
        VECTOR,
        "pad(x, (1, 2))",
        "g[unpadded(x.shape, (1, 2))]",
        ["g[unpadded(x.shape, (2, 1))]"],
    ),
    "pair": (
        PAIR,
        "exp(x), x * x",
        "g[0] * out[0] + 2 * x * g[1]",
        ["g[0] * (out[0] + 2 * x)", "g[0] * out[0] + 2 * x * g[1] + g[0] * g[1]"],
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_only_the_right_backward_is_proved(name):
    keys, definition, right, wrong = RULES[name]
    for backward in (right, *wrong):
        text = f"op:\n  {keys}\n  definition: {definition}\n  backward: {backward}\n"
        assert provers_accept(read_rule(text)) == (backward is right), backward


@pytest.mark.parametrize("forward", ["x * x, exp(x)", "exp(x), x * x + 1", "exp(x)"])
def test_each_output_must_equal_its_own_definition(forward):
    keys, definition, _, _ = RULES["pair"]
    text = f"op:\n  {keys}\n  definition: {definition}\n  backward: g[0] * exp(x) + 2 * x * g[1]\n"
    assert provers_accept(read_rule(text))
    assert not provers_accept(read_rule(f"{text}  forward: {forward}\n"))


@pytest.mark.parametrize("picked", ["x[index]", "squeeze(x)"])
def test_no_axis_is_assumed_of_an_array_whose_rank_is_not_known(picked):
    params = "params: {index: {kind: index, samples: [0]}}"
    report = report_of(read_rule(f"op:\n  {MATRIX}\n  {params}\n  definition: sum({picked}, 0)\n"))
    assert not report.passes
    assert "whose rank the provers do not know" in report.detail


@pytest.mark.parametrize(
    ("backward", "holds"),
    [
        ("setitem(g, index, 0), where(lasting(a.shape, index), g[index], 0)", True),
        ("setitem(g, index, 0), g[index]", False),
        ("g, where(lasting(a.shape, index), g[index], 0)", False),
    ],
)
def test_an_assignment_at_any_index_passes_only_what_stays(backward, holds):
    keys = "inputs: {a: m n, value: n}\n  params: {index: {kind: index, samples: [0]}}"
    text = f"op:\n  {keys}\n  definition: setitem(a, index, value)\n  backward: {backward}\n"
    assert provers_accept(read_rule(text)) == holds
