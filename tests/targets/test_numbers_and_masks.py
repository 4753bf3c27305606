"""Arithmetic on params and masks alone means what it does on arrays of floats."""

import math

import numpy as np
import pytest
from rendering import module_of

PARAMS = "{p: 3.0, q: 5.0, on: true, mode: a, m: {default: None, kind: mask}}"
MASK = np.array([True, True])


@pytest.mark.parametrize(
    ("definition", "params", "slope"),
    [
        ("x * exp(x > 0)", {}, math.e),
        ("x * exp(on)", {}, math.e),
        ("x * exp(p < q)", {}, math.e),
        ("x * log1p(m)", {"m": MASK}, math.log(2)),
        ("x * sqrt(m * m * 2)", {"m": MASK}, math.sqrt(2)),
        ("x * (m**2 * 100 * 2)", {"m": MASK}, 200),
        ("x * sum(m) ** 4", {"m": np.ones(100_000, bool)}, 1e20),
        ("x * sum(m) ** -1", {"m": MASK}, 0.5),
        ("x * where(x > 0, 4, 3) ** -1", {}, 0.25),
        ("where(p == 1, 0, x / (1 - p))", {"p": 1}, 0),
        ("where(p == 0, x, x * (1 / p))", {"p": 0.0}, 1),
        ("where(p > 0, x * p**0.5, x)", {"p": -1.0}, 1),
        ("x * logical_and(p, q)", {}, 1),
        ("x * (p | q)", {}, 1),
        ("x if mode == 'a' else 2 * x", {"mode": "b"}, 2),
    ],
)
def test_the_value_and_the_gradient(definition, params, slope):
    module = module_of(f'op: {{inputs: [x], params: {PARAMS}, definition: "{definition}"}}')
    x, expected = np.ones(2), np.full(2, float(slope))
    np.testing.assert_allclose(module.forward(x, **params), expected, rtol=1e-14, strict=True)
    np.testing.assert_allclose(module.backward(x, x, **params), expected, rtol=1e-14, strict=True)


@pytest.mark.parametrize("domain", ["p > 0 and x > 0", "(x > 0) & (p > 0)", "x > 0, p > 0"])
def test_a_param_outside_the_domain_is_refused(domain):
    module = module_of(f'op: {{inputs: [x], params: {{p: 1}}, domain: "{domain}", definition: x}}')
    with pytest.raises(ValueError, match="op: needs p > 0"):
        module.forward(1.0, p=-1)
