"""The provers alone tell right gradients of determinants, factors and products from wrong ones."""

import pytest
from verdicts import provers_accept

MATRIX = "inputs: {a: n n}, definition:"
VECTOR = "inputs: {a: n}, definition:"


def through_cholesky(inner_mask, outer_mask):
    left = f"triangular_solve(out, {inner_mask}(out.T @ tril(g)), 1, True, False)"
    both = f"triangular_solve(out, {left}.T, 1, True, False)"
    return f"{outer_mask}({both} + {both}.T)"


RIGHT_AND_WRONG = [
    (f"{MATRIX} det(a)", "g * cofactors(a)", "g * cofactors(a).T"),
    (f"{MATRIX} det(a)", "g * cofactors(a)", "g * out * inv(a).T"),  # undefined where singular
    (f"{MATRIX} log(det(a))", "g * inv(a).T", "g * inv(a)"),
    (f"{MATRIX} log_abs_det(a), complex: true", "g * conj(inv(a)).T", "g * inv(a).T"),
    (f"{MATRIX} trace(a)", "g * eye(a.shape[0])", "g * ones_like(a)"),
    *(
        (f"{MATRIX} cholesky(a)", through_cholesky("lower_half", "lower_half"), wrong)
        for wrong in (
            through_cholesky("tril", "lower_half"),
            through_cholesky("lower_half", "tril"),
        )
    ),
    (f"{VECTOR} prod(a)", "g * product_of_others(a, 0)", "g * out / a"),
    (f"{VECTOR} prod(a), domain: a != 0", "g * out / a", "g * out"),
    (f"{VECTOR} cumsum(a)", "reverse_cumsum(g, 0)", "cumsum(g)"),
    (f"{VECTOR} cumsum(a)", "sum(g) - cumsum(g) + g", "sum(g) - cumsum(g)"),
    (f"{VECTOR} digamma(a)", "g * polygamma(1, a)", "g * polygamma(2, a)"),
    ("inputs: [a], complex: true, definition: arcsin(a)", "g / conj(cos(out))", "g / cos(out)"),
]


@pytest.mark.parametrize(("rule", "right", "wrong"), RIGHT_AND_WRONG)
def test_only_the_right_gradient_is_proved(rule, right, wrong):
    assert provers_accept(f'{rule}, backward: "{right}"')
    assert not provers_accept(f'{rule}, backward: "{wrong}"')
