"""Spellings for compiled functions, which depend on where the text will run.

A file is read, and holds a copy of whatever support code it calls, so it keeps to NumPy's and
SciPy's own words where it can. A running program takes what is quickest.
"""

import ast
from collections.abc import Sequence

from ...ir.graph import Apply
from ...ir.inference import Types
from ...ir.primitives import Primitive
from ...ir.types import Is
from .syntax import fill, load


def _are_low_arrays(node: Apply, types: Types, most_axes: int) -> bool:
    arrays = [types[x] for x in node.args if not types[x].is_python]
    return all(x.is_(Is.ARRAY) and 0 < (x.rank or 0) <= most_axes for x in arrays)


def for_a_file(node: Apply, args: Sequence[ast.expr], types: Types) -> ast.expr | None:
    """By a primitive's `plain` template, unless that would compute an argument twice."""
    op = node.op
    assert isinstance(op, Primitive)
    if not (op.plain and types[node.results[0]].is_floating):
        return None
    repeats = (x for i, x in enumerate(args) if op.plain.count(f"_{i}") > 1)
    is_fit = types[node.args[0]].is_(Is.ARRAY) and _are_low_arrays(node, types, op.plain_axes)
    if is_fit and all(isinstance(x, ast.Name) for x in repeats):
        return fill(op.plain, *args)
    return None


def quickly(node: Apply, args: Sequence[ast.expr], types: Types) -> ast.expr | None:
    """By a primitive's `quick` function, unless it gives one number."""
    name, given = getattr(node.op, "quick", ""), types[node.results[0]]
    is_fit = name and given.rank != 0 and not given.is_python
    return ast.Call(load(name), [*args], []) if is_fit else None


def for_a_running_backward(node: Apply, args: Sequence[ast.expr], types: Types) -> ast.expr | None:
    """`dot` starts sooner than `@`. It may take 0 times NaN for 0, which a forward must not."""
    is_product = node.op.name == "matmul" and all(types[x].is_floating for x in node.args)
    if is_product and _are_low_arrays(node, types, 2):
        return fill("_0.dot(_1)", *args)
    return quickly(node, args, types)


def scatters_plainly(node: Apply, types: Types) -> bool:
    """Whether it is a `scatter_add` that is no quicker than `np.add.at`, as one of rows is."""
    if node.op.name != "scatter_add":
        return False
    values, index = (types[x] for x in node.args[:2])
    return values.is_floating and values.rank is not None and index.is_(Is.TUPLE)
