"""At a kink the gradients together must be a subgradient, and the stated one if there is one."""

import pytest
from verdicts import provers_accept, report_of

from vjpgen.verify.verdict import Verdict

LARGER = "inputs: [x, y], definition: 'maximum(x, y)'"
SKEWED = "inputs: [x, y], definition: 'maximum(x, 3 * y + 0.1234)'"
LARGEST = "inputs: [x, y, z], definition: 'maximum(maximum(x, y), z)'"
SHARES = "g * (x == out) / {0}, g * (y == out) / {0}, g * (z == out) / {0}"
TIES = "(1.0 * (x == out) + (y == out) + (z == out))"
ABS = "inputs: [x], definition: abs(x)"

# The fields that a right and a wrong rule share, then the right backward, then the wrong one.
PROVED = [
    (LARGER, "g * (x >= y), g * (y > x)", "g * (x >= y), g * (y >= x)"),
    (LARGER, "g * (x > y), g * (y >= x)", "g * (x > y), g * (y > x)"),
    (
        SKEWED,
        "g * (x == out), 3 * g * (x != out)",
        "g * (x == out), 3 * g * (x <= 3 * y + 0.1234)",
    ),
    (LARGEST, SHARES.format(TIES), SHARES.format(f"minimum({TIES}, 2)")),
    (f"{ABS}, kinks: {{x == 0: 0}}", "g * sign(x)", "where(x < 0, -g, g)"),
    (f"{ABS}, kinks: {{out == 0: g}}", "where(x < 0, -g, g)", "g * sign(x)"),
    (
        "inputs: [x], definition: sqrt(x), kinks: {x == 0: 0}",
        "where(x == 0, 0, g / (2 * out))",
        "g / (2 * out)",
    ),
]
ROUND = "where(out == 0, {} * g, g * x / out), where(out == 0, {} * g, g * y / out)"
ROW = "inputs: {x: n}, definition:"
SAMPLED = [
    ("inputs: [x, y], definition: 'hypot(x, y)'", ROUND.format(0.6, 0.8), ROUND.format(0.8, 0.8)),
    (f"{ROW} max(x)", "g * (x == out) / sum(x == out)", "g * (x == out)"),
    (
        f"{ROW} sqrt(sum(x * x))",
        "g * where(out == 0, 1 / sqrt(x.size), x / out)",
        "g * where(out == 0, 1, x / out)",
    ),
    (f"{ROW} sum(abs(x)), kinks: {{x == 0: 0}}", "g * sign(x)", "where(x < 0, -g, g)"),
    (
        "inputs: [z], complex: true, definition: abs(z)",
        "g * where(z == 0, 0.6 + 0.8j if iscomplexobj(z) else 1, sign(z))",
        "g * where(z == 0, 0.8 + 0.8j if iscomplexobj(z) else 1, sign(z))",
    ),
]


@pytest.mark.parametrize(("fields", "right", "wrong"), PROVED)
def test_the_scalar_prover_settles_a_kink(fields, right, wrong):
    report = report_of(f'{fields}, backward: "{right}"')
    assert report.verdict is Verdict.PROVED, report.detail
    assert "sampled" not in report.scope
    assert not provers_accept(f'{fields}, backward: "{wrong}"')
    assert report_of(f'{fields}, backward: "{wrong}"').verdict is Verdict.REFUTED


@pytest.mark.parametrize(("fields", "right", "wrong"), SAMPLED)
def test_sampling_settles_the_others_and_the_scope_says_so(fields, right, wrong):
    assert "only sampled" in report_of(f'{fields}, backward: "{right}"').scope
    assert report_of(f'{fields}, backward: "{wrong}"').verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    "rule",
    [
        "inputs: [x], definition: x, backward: 'where(abs(x * 7 - 1000.0015) < 0.0005, 0, g)'",
        f"{ROW} sum(abs(x * 8 - 0.731)),"
        " backward: 'g * where(x * 8 == 0.731, 9, 8 * sign(x * 8 - 0.731))'",
    ],
)
def test_a_boundary_that_no_draw_would_hit_is_solved_for(rule):
    assert report_of(rule).verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    ("fields", "right", "wrong"),
    [
        (  # No move of one entry makes two long vectors equal.
            "inputs: {a: 8, b: 8}, definition: sqrt(sum((a - b) ** 2))",
            "g * where(out == 0, 0, (a - b) / out), g * where(out == 0, 0, (b - a) / out)",
            "g * (a - b) / out, g * (b - a) / out",
        ),
        (
            "inputs: {x: 32}, definition: 'sum(maximum(x, x / 10))'",
            "g * where(x > 0, 1, 0.1)",
            "g * ((x > 0) + 0.1 * (x < 0))",
        ),
        (  # No decimal lies on this kink.
            f"{ROW} sum(abs(3 * x - 1))",
            "3 * g * sign(3 * x - 1)",
            "3 * g * (3 * x - 1) / abs(3 * x - 1)",
        ),
        (
            "inputs: {x: n, y: n}, definition: 'sum(maximum(x, y))'",
            "g * where(x == y, 0.5, x > y), g * where(x == y, 0.5, x < y)",
            "g * where(x == y, 0.500001, x > y), g * where(x == y, 0.5, x < y)",
        ),
        (  # The cut is on the imaginary axis.
            "inputs: [z], complex: true, definition: arcsinh(z)",
            "g / conj(cosh(out))",
            "g / sqrt(1 + conj(z * z))",
        ),
    ],
)
def test_sampling_reaches_the_points_that_draws_would_not(fields, right, wrong):
    assert report_of(f'{fields}, backward: "{right}"').verdict is not Verdict.REFUTED
    assert report_of(f'{fields}, backward: "{wrong}"').verdict is Verdict.REFUTED


def floored(measure, floor, at_the_floor):
    return (
        f"inputs: {{x: n, y: n}}, definition: 'maximum({measure}, {floor})', "
        f"forward: 's = {measure}; s * (s > {floor}) + {floor} * (s {at_the_floor} {floor})'"
    )


@pytest.mark.parametrize(
    ("measure", "floor"),
    [
        ("sum(x * x)", 3),
        ("sum(x * x)", 7),
        ("sum(x * x)", 0.3),
        ("sum(x * x)", 3e-12),
        ("sum(exp(x) + exp(y))", 5),
        ("sum(x * y) / sqrt(sum(x * x) * sum(y * y))", 0.5),
    ],
)
def test_a_boundary_is_met_though_its_points_are_mostly_irrational(measure, floor):
    assert "out is 0.0, but the definition gives" in report_of(floored(measure, floor, "<")).detail
    assert report_of(floored(measure, floor, "<=")).verdict is Verdict.PROVED


@pytest.mark.parametrize(("value", "passes"), [(0, True), (0.3, False)])
def test_the_kink_of_a_norm_is_judged_on_a_long_vector(value, passes):
    # A subgradient at 0 has a norm of at most 1, which 0.3 exceeds from 12 entries on.
    backward = f"g * where(out > 0, x / out, {value})"
    rule = f"inputs: {{x: n}}, definition: 'sqrt(sum(x * x))', backward: '{backward}'"
    assert report_of(rule).passes is passes


@pytest.mark.parametrize(
    ("to_low", "verdict"), [("x < low", Verdict.PROVED), ("x <= low", Verdict.REFUTED)]
)
def test_where_kinks_cross_any_limit_is_a_subgradient(to_low, verdict):
    # At x = low = high no move of x alone changes the output, but (1, 0, 0) is a limit.
    backward = (
        "m = maximum(x, low); "
        f"g * (x >= low) * (m <= high), g * ({to_low}) * (m <= high), g * (m > high)"
    )
    clamp = "inputs: [x, low, high], definition: 'minimum(maximum(x, low), high)'"
    assert report_of(f"{clamp}, backward: '{backward}'").verdict is verdict
    assert provers_accept(f"{clamp}, backward: '{backward}'") is (verdict is Verdict.PROVED)


def test_a_limit_from_across_a_jump_is_no_subgradient():
    rule = "inputs: [x, y], definition: 'x * (y > 0)', backward: 'g * (y >= 0), 0 * g'"
    assert report_of(rule).verdict is Verdict.REFUTED
    assert not provers_accept(rule)


@pytest.mark.parametrize("plain", [True, False])
def test_a_value_at_a_kink_may_not_ignore_the_cotangent(plain):
    # 0.01 is a subgradient for every cotangent but the smallest.
    kinked = "where(out > 0, g * x / out, 0.01)"
    rule = (
        f"inputs: {{x: n}}, params: {{plain: true}}, "
        f"definition: 'sum(x) if plain == {plain} else sqrt(sum(x * x))', "
        f"backward: 'g * ones_like(x) if plain == {plain} else {kinked}'"
    )
    assert "dx[0] is 0.01, but must be 0" in report_of(rule).detail
