"""Both machines take `add_at` to be the adjoint of indexing."""

import numpy as np
import pytest

from vjpgen.support import containers
from vjpgen.verify.algebra.atoms import Table
from vjpgen.verify.algebra.cells import Cell
from vjpgen.verify.normal_form import Values
from vjpgen.verify.numeric.arrays import as_array
from vjpgen.verify.numeric.machine import NumericMachine
from vjpgen.verify.symbolic.dims import as_dim, named
from vjpgen.verify.symbolic.machine import SymbolicMachine
from vjpgen.verify.symbolic.tensors import Field, array

INDICES = [0, (..., -1), (slice(None), None, 1), (0, 2), (None, ...)]


@pytest.mark.parametrize("index", INDICES, ids=str)
def test_symbolically(index):
    machine, values = SymbolicMachine(), Values(Cell(Table(), {}))

    def inner(first, second):
        product = machine.apply("multiply", [first, second])
        return values(machine.apply("sum", [product, None, None, False]).entry(()))

    x, earlier = (array(name, (named("n"), as_dim(3)), Field.REAL) for name in ("x", "earlier"))
    part = machine.apply("getitem", [x, index])
    g = array("g", part.shape, Field.REAL)
    start = machine.apply("accumulate", [machine.apply("zero_gradient", [x]), earlier])
    total = machine.apply("add_at", [start, index, g])
    assert inner(total, x) - inner(earlier, x) == inner(g, part) != 0


@pytest.mark.parametrize("index", [*INDICES, slice(1, None), ([0, 0, 1], [2, 2, 0])], ids=str)
def test_numerically(index):
    machine, expected = NumericMachine(), np.arange(6.0).reshape(2, 3)
    given, more = as_array(expected), expected[index] + 0.5
    start = machine.apply("accumulate", [machine.apply("zero_gradient", [given]), given])
    total = machine.apply("add_at", [start, index, more])
    np.testing.assert_array_equal(start.astype(float), expected)
    containers.add_at(expected, index, more)
    np.testing.assert_array_equal(total.astype(float), expected)
