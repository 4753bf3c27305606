"""The verifier's many-digit model of each primitive agrees with the code that modules call."""

import itertools
import math

import numpy as np
import pytest
from mpmath import mp

from vjpgen.ir.primitives import PRIMITIVES, Kind
from vjpgen.verify.numeric.arrays import as_array
from vjpgen.verify.numeric.machine import NumericMachine

MATRIX = np.array([[2.0, -1.5, 0.25], [0.5, 3.0, -2.0], [1.0, 0.75, -4.0]])
COMPLEX = MATRIX + 1j * MATRIX.T[::-1]
COLUMNS = COMPLEX[::-1, :2] + 1
# At poles and at the edge of their domains SciPy gives a limit, and the model no value.
WITH_LIMITS_AT_POLES = ("gammasgn", "beta", "betaln", "gammainc", "gammaincc", "betainc")
FLAGS = list(itertools.product("NTC", [False, True], [False, True]))
CALLS = [
    *(("triangular_solve", COMPLEX, COLUMNS, *flags) for flags in FLAGS),
    *(
        ("banded_solve", COMPLEX[:2], COLUMNS, *x, y)
        for x in FLAGS
        for y in ("lapack", "tensorflow")
    ),
    *(("band_product", COLUMNS, COLUMNS[::-1], 2, x, "tensorflow", y) for _, x, y in FLAGS[:4]),
    ("band_matrix", MATRIX[:2], False, "lapack"),
    ("solve", COMPLEX, COLUMNS),
    ("tril", MATRIX, -1),
    *(("banded_matmul", COMPLEX[:2], COLUMNS, t == "T", x, "lapack", y) for t, x, y in FLAGS[:8]),
    ("banded_matmul", COMPLEX[:2], COLUMNS, True, True, "tensorflow", False),
    *((name, COMPLEX) for name in ("inv", "det", "cofactors")),
    ("cofactors", np.stack([COMPLEX, COMPLEX * [1, 0, 1]])),
    ("trace", np.stack([COMPLEX, MATRIX]), 1, 2, 0, None),
    ("dot", COMPLEX, np.stack([COLUMNS, -COLUMNS])),
    ("product_of_others", COMPLEX, 1),
    ("cumsum", COMPLEX, None, None),
    ("euclidean_norm", MATRIX, 1, True),
    *(("cdist", MATRIX, MATRIX.T[:2], metric) for metric in ("euclidean", "sqeuclidean")),
    ("triu", MATRIX, 1),
    ("unbroadcast", MATRIX[None], (3, 1)),
    ("unbroadcast", MATRIX[:, :1], (2, 1, 3)),
    ("einsum_onto", "ij,jk->iil", (3, 3, 2), (MATRIX, COLUMNS)),
    ("einsum_onto", "...j,...j->...j", (1,), (MATRIX, COMPLEX)),
]
VALUES = np.array([-2.5, -1.0, -0.5, 0.0, 0.25, 1.0, 3.0])
ELEMENTWISE = [x for x in PRIMITIVES.values() if x.kind in (Kind.ELEMENTWISE, Kind.PREDICATE)]


def exact(value):
    if isinstance(value, tuple):
        return tuple(map(exact, value))
    return as_array(value) if isinstance(value, np.ndarray) else value


def modelled(name, args):
    with mp.workdps(40):
        return np.asarray(NumericMachine().apply(name, list(exact(tuple(args))))).astype(complex)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_an_array_primitive(call):
    name, *args = call
    spread = [*args[:-1], *args[-1]] if name == "einsum_onto" else args
    np.testing.assert_allclose(
        modelled(name, args), PRIMITIVES[name].implementation()(*spread), atol=1e-13
    )


@pytest.mark.parametrize("upper", [False, True])
def test_the_cholesky_factor(upper):
    a = COMPLEX + 12 * np.eye(3)
    np.testing.assert_allclose(modelled("cholesky", [a, upper]), np.linalg.cholesky(a, upper=upper))
    assert np.isnan(modelled("cholesky", [-a, upper])).all()


@pytest.mark.parametrize("primitive", ELEMENTWISE, ids=lambda primitive: primitive.name)
def test_an_elementwise_primitive(primitive):
    args = np.meshgrid(*[VALUES] * len(primitive.signature.parameters))
    if primitive.name == "round":
        args = [np.array(VALUES), 1]
    elif primitive.name == "yn":
        args = [np.trunc(args[0]), args[1]]
    elif primitive.home.endswith(".partials") or primitive.name.startswith(("hyp1", "hyp2")):
        # The model covers positive shapes, and an order is one number.
        names = list(primitive.signature.parameters)
        orders = [1 for name in names if name in "mn"]
        args = [*np.meshgrid(*[[0.25, 0.6]] * (len(names) - len(orders))), *orders]
    elif primitive.name in WITH_LIMITS_AT_POLES:
        args = [x + 1 / 16 for x in args]
    with np.errstate(all="ignore"):
        expected = primitive.implementation()(*args)
    got, finite = modelled(primitive.name, args), np.isfinite(expected)
    assert finite.any()
    np.testing.assert_allclose(got[finite], expected[finite], atol=1e-15)
    assert not any(math.isfinite(abs(value)) for value in got[~finite])


@pytest.mark.parametrize(
    "name", ["sqrt", "log", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
)
def test_on_a_branch_cut_the_model_takes_numpys_side(name):
    points = np.array([complex(*parts) for x in (-2, -0.5, 2) for parts in ((x, 0), (0, x))])
    np.testing.assert_allclose(modelled(name, [points]), getattr(np, name)(points), atol=1e-15)


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize("x", ["1e-300", "0.3", "2", "170.5", "1e300"])
def test_polygamma_agrees_with_mpmaths_to_every_digit(n, x):
    with mp.workdps(120):
        got = NumericMachine().apply("polygamma", [n, as_array(mp.mpf(x))]).item()
        assert abs(got / ((-1) ** (n + 1) * mp.fac(n) * zeta(n + 1, mp.mpf(x))) - 1) < 1e-115


def zeta(s, a):
    """mpmath's has an absolute error, so for a huge argument this takes the leading term."""
    with mp.workdps(160):
        return a ** (1 - s) / (s - 1) if a > 1e200 else mp.zeta(s, a)


@pytest.mark.parametrize("x", [0.3, 40.0, 700.5, 1e5, 1e-30, -2 + 1.5j, 0.1 + 7j])
@pytest.mark.parametrize(
    ("name", "order", "reference"),
    [
        *(("jv", v, mp.besselj) for v in (0, -3, 2.5)),
        *(("iv", v, mp.besseli) for v in (1, -3.25)),
        ("polygamma", 0, mp.psi),
        ("kv", 1, mp.besselk),
    ],
)
def test_a_series_of_our_own_agrees_with_mpmaths_to_every_digit(name, order, reference, x):
    with mp.workdps(120):
        got = NumericMachine().apply(name, [order, as_array(x)]).item()
        assert abs(got / reference(order, as_array(x).item()) - 1) < 1e-112
