"""Stops a pullback from keeping an array alive for its shape or dtype alone."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..ir.graph import Apply, Atom, Node, Var, operands, reads, regions, variables, walk
from ..ir.primitives import Kind, Primitive
from ..optimize.buffers import METADATA
from ..optimize.facts import Facts, Precision
from .expressions import fill, spell
from .naming import Naming
from .statements import Printer


def save_metadata(
    printer: Printer,
    names: Naming,
    facts: Facts,
    pullback: Sequence[Node],
    earlier: Sequence[Var],
    optional: Collection[Var],
) -> list[str]:
    """Lines that end the forward. The printer is told what to read in place of the arrays."""
    questions: list[Apply] = []
    kept: set[Atom] = set()
    computed_with: set[Atom] = set()  # so certainly no tuple of arrays
    for node in (*walk(pullback), *printer.reprinted(reads(pullback))):
        if isinstance(node, Apply) and node.op.name in METADATA:
            questions.append(node)
        else:
            kept.update(operands(node), *(region.results for region in regions(node)))
        if isinstance(node, Apply) and _takes_arrays(node):
            computed_with.update(node.args)
    present = [x for x in earlier if x not in facts.maybe_absent]
    at_hand = [x for x in present if x in computed_with and facts[x].is_array]

    lines = []
    for node in questions:
        asked, array = node.op.name, next(variables(node.args), None)
        if array is None or array in kept or (asked, array) in printer.stand_ins:
            continue
        if (array not in present and array not in optional) or facts[
            array
        ].precision is Precision.PYTHON:
            continue
        twins = [x for x in at_hand if array in present and _alike(asked, facts, x, array)]
        source = twins[0] if twins else array
        value = spell(replace(node, args=(source,)), [printer.value(source)], facts)
        if not twins:
            if array in optional and asked != "is_none":
                absent = "()" if asked == "shape" else "None"
                value = fill(f"{absent} if _0 is None else _1", printer.value(array), value)
            name = names.fresh(
                f"{names[array]}_{'is_complex' if asked == 'iscomplexobj' else asked}"
            )
            lines.append(f"{name} = {ast.unparse(value)}")
            value = ast.Name(name)
        printer.stand_ins[asked, array] = value
    return lines


def _takes_arrays(node: Apply) -> bool:
    assert isinstance(node.op, Primitive)
    takes_tuple = "operands" in node.op.signature.parameters
    return node.op.kind not in (Kind.CONTAINER, Kind.STATIC) and not takes_tuple


def _alike(asked: str, facts: Facts, first: Var, second: Var) -> bool:
    """Whether two arrays give the same answer."""
    if asked in ("shape", "ndim"):
        return facts[first].shape == facts[second].shape
    return asked != "is_none" and facts[first].same_dtype(facts[second])
