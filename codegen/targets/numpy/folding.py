"""Which values are spelt out where they are used, and which must have a name."""

from collections import Counter

from ...ir.external import External
from ...ir.graph import (
    Apply,
    Atom,
    Block,
    If,
    Var,
    applications,
    operands,
    reads,
    regions,
    variables,
    walk,
)
from ...ir.inference import Types
from ...ir.primitives import Primitive
from ...ir.types import Holds
from .naming import Names


def _needs_names(node: Apply) -> bool:
    """Python 3.11 takes few expressions inside an f-string."""
    return isinstance(node.op, External) and node.op.template.startswith(("f'", 'f"'))


def _is_index(node: Apply) -> bool:
    return node.op.name in ("slice", "pack", "Path")


def _indices(block: Block) -> set[Atom]:
    """The slices and tuples that are used as subscripts more than once."""
    nodes = list(applications(block))
    uses = Counter(x.args[1] for x in nodes if "index" in x.op.signature.parameters)
    found = {index for index, count in uses.items() if count > 1}
    for node in reversed(nodes):
        if _is_index(node) and node.results[0] in found:
            found.update(node.args)
    return found


def _repeated(block: Block, types: Types, names: Names, counts: Counter[Var]) -> dict[Var, Apply]:
    repeated: dict[Var, Apply] = {}
    single_use: set[Atom] = set()
    indices = _indices(block)
    for node in applications(block):
        result = node.results[0]
        if names.is_named(result):
            continue
        if result in indices and _is_index(node):
            repeated[result] = node
            continue
        assert isinstance(node.op, Primitive)
        # A test or a sign reads better at each use than a name for it.
        is_test = types[result].dtype.holds == Holds.BOOL or node.op.name == "negative"
        on_flags = node.op.syntax and is_test and all(types[arg].is_python for arg in node.args)
        cheap = node.op.measures or on_flags
        if cheap and single_use.isdisjoint(node.args):
            repeated[result] = node
        elif counts[result] == 1:
            single_use.add(result)
    return repeated


def count_reads(block: Block, types: Types, names: Names) -> tuple[Counter[Var], dict[Var, Apply]]:
    """How often each value is read, and those that are spelt out again at every use."""
    counts = Counter([*reads(block.nodes), *variables(block.results)])
    repeated = _repeated(block, types, names, counts)
    for node in applications(block):
        if _needs_names(node) or (_is_index(node) and node.results[0] in repeated):
            counts.update(variables(node.args))  # so that none is folded into it
    return counts, repeated


def needed_on_every_path(block: Block, names: Names) -> set[Var]:
    """Values that are passed along unread, and so need a name even where they have no value."""
    passed: set[Atom] = set(block.results)
    renamed: list[tuple[Atom, Var]] = []  # passed on without an assignment
    for node in walk(block.nodes):
        if not isinstance(node, Apply) or getattr(node.op, "takes_anything", False):
            passed.update(operands(node))
        for region in regions(node):
            for atom, result in zip(region.results, node.results, strict=True):
                if isinstance(node, If) and isinstance(atom, Var) and names.are_one(atom, result):
                    renamed.append((atom, result))
                else:
                    passed.add(atom)
    for atom, result in renamed:  # outer branches come first
        passed.update([atom] * (result in passed))
    return set(variables(passed))
