"""Library functions in terms of simpler ones. The compiler reads these; nothing runs them.

They hold forward computations only. Every derivative still comes from a rule.
"""

from .arrays import METHODS, MOVING, assign_all, column_stack, field, fill, moved, remainder, row_join, with_flat
from .containers import (
    OPERATORS,
    add_sequence,
    builtin_filter,
    builtin_map,
    builtin_sum,
    chain,
    collected,
    columns,
    get,
    list_insert,
    list_pop,
    list_reverse,
    merged_dicts,
    multiply_sequence,
    pairwise,
    partial,
    product,
    reduce,
    setdefault,
    sorted_items,
    update,
)
from .table import BY_NAME, INLINED, Operation
from . import numerical

__all__ = [
    "BY_NAME", "INLINED", "METHODS", "MOVING", "OPERATORS", "Operation", "add_sequence", "assign_all", "builtin_filter", "builtin_map", "builtin_sum", "chain", "collected", "column_stack", "columns", "field", "fill", "get", "list_insert", "list_pop", "list_reverse", "merged_dicts", "moved", "multiply_sequence", "numerical", "pairwise", "partial", "product", "reduce", "remainder", "row_join", "setdefault", "sorted_items", "update", "with_flat",
]
