"""The hand-written primitives, against NumPy, on either side of each of their size thresholds."""

import ast
import itertools
from collections import Counter

import numpy as np
import pytest
from commands import ROOT

from tools.calls.statements import dense
from vjpgen.support.arrays import sum_rows, times, unbroadcast
from vjpgen.support.banded import band_matrix, band_product
from vjpgen.support.contraction import contract
from vjpgen.support.sums import unbroadcast_product
from vjpgen.support.triangles import tril, triu
from vjpgen.support.triangular import triangular_solve
from vjpgen.targets.numpy.vendoring import _defines, support_homes


def integers(shape, dtype=float):
    return np.random.default_rng(0).integers(1, 5, shape).astype(dtype)


@pytest.mark.parametrize(
    "shape", [(3,), (0, 2), (3, 5), (2, 5, 3), (64, 64), (65, 200), (200, 65), (300, 4, 4)]
)
@pytest.mark.parametrize(("ours", "numpys"), [(tril, np.tril), (triu, np.triu)])
def test_triangles_are_numpys(ours, numpys, shape):
    for k, order in itertools.product([-300, -65, -1, 0, 1, 64, 300], "CF"):
        m = np.array(integers(shape), order=order)
        expected = numpys(m, k)
        np.testing.assert_array_equal(ours(m, k), expected, strict=True)
        assert m.all()
        np.testing.assert_array_equal(ours(m, k, overwrite=True), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, float, complex, np.int8, bool])
@pytest.mark.parametrize(
    "shape", [(0, 3), (3, 0), (4, 3), (5000, 2), (2, 3, 4), (9, 9, 2), (9, 9, 9)]
)
def test_sum_rows_is_numpys_sum(shape, dtype):
    x = integers(shape, dtype)
    np.testing.assert_array_equal(sum_rows(x), x.sum(-2, dtype), strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 1), (1, 3), (2, 3), (1, 1, 3)])
@pytest.mark.parametrize("full", [(4, 2, 3), (1, 2, 3), (0, 2, 3)])
def test_unbroadcast_is_the_adjoint_of_broadcasting(full, shape):
    g, expected = integers(full), np.zeros(shape)
    np.add.at(
        expected.reshape(-1), np.broadcast_to(np.arange(expected.size).reshape(shape), full), g
    )
    np.testing.assert_array_equal(unbroadcast(g, shape), expected, strict=True)


def test_times_lets_zero_absorb_anything():
    with np.errstate(invalid="ignore"):
        found = times(np.array([0, 0, 2, 2]), np.array([np.inf, np.nan, np.inf, 3]))
    np.testing.assert_array_equal(found, [0, 0, np.inf, 6])


@pytest.mark.parametrize(("size", "bands"), [(1, 1), (3, 5), (32, 3), (33, 3)])
@pytest.mark.parametrize("layout", ["lapack", "tensorflow"])
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("skip", [False, True])
def test_band_product_holds_the_bands_of_the_dense_product(size, bands, layout, lower, skip):
    u, v = integers((2, size, 2)) * (1 + 2j)
    product = band_product(u, v, bands, lower, layout, skip)
    read = dense(np.ones((bands, size)), lower, layout) - skip * np.eye(size)
    np.testing.assert_array_equal(dense(product, lower, layout), u @ v.T * read)
    np.testing.assert_array_equal(band_matrix(product, lower, layout), u @ v.T * read)
    assert np.count_nonzero(product) == read.sum()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex64])
@pytest.mark.parametrize("shape", [(4, 2), (4, 100), (3, 4, 2), (40, 4, 2)])
@pytest.mark.parametrize("trans", "NTC")
def test_a_solve_keeps_its_dtype_and_its_arguments(shape, dtype, trans):
    turn = 1j if np.dtype(dtype).kind == "c" else 1
    a = (np.tril(integers((*shape[:-1], 4))) * turn / 4 + 2 * np.eye(4)).astype(dtype)
    b = integers(shape, dtype)
    x = triangular_solve(a, b, trans, True, False)
    assert x.dtype == dtype
    matrix = {"N": a, "T": a.mT, "C": a.mT.conj()}[trans]
    np.testing.assert_allclose(matrix @ x, integers(shape), rtol=8 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(b, integers(shape))


@pytest.mark.parametrize(
    ("subscripts", "operands"),
    [
        ("ij,j->j", [np.ones((3, 2), bool), np.ones(2)]),
        ("i,i,j->j", [np.ones(3, bool), np.ones(3, bool), np.ones(2)]),
        (",i->i", [2.0, np.ones(2)]),
    ],
)
def test_contract_counts_masks_and_takes_numbers(subscripts, operands):
    expected = np.einsum(subscripts, *operands)
    np.testing.assert_array_equal(contract(subscripts, *operands), expected, strict=True)


def test_each_statement_of_a_support_file_can_be_copied_by_its_name():
    """Any other would be missing from a written file."""
    for path in (ROOT / "codegen" / "support").glob("*.py"):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body[1:]:
            is_import = isinstance(statement, ast.Import | ast.ImportFrom)
            assert is_import or _defines(statement), f"{path.name}:{statement.lineno}"


def test_no_two_support_files_define_one_name():
    """A compiled file holds the definitions of several in one namespace."""
    files = (ROOT / "codegen" / "support").glob("*.py")
    statements = (x for path in files for x in ast.parse(path.read_text(encoding="utf-8")).body)
    counts = Counter(filter(None, map(_defines, statements)))
    assert set(support_homes()) == {name for name in counts if name[0] != "_"}
    assert len(counts) > 50
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_long_column_of_products_is_summed_as_accurately_as_numpy_sums_it():
    column = np.full((1 << 20, 1), 0.1, np.float32)
    total = unbroadcast_product(np.ones_like(column), column, (1,))
    assert total == pytest.approx(0.1 * len(column), rel=1e-6)
