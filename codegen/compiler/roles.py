"""How a function uses each of its parameters, which decides how an argument is taken in."""

import ast
import enum
from collections.abc import Sequence

from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import Apply, Atom, Block, Const, applications
from ..ir.inference import Types
from ..ir.primitives import Kind
from ..ir.python_types import operator_of, parsed
from ..ir.types import Is
from ..targets.request import Request
from ..transforms.activity import data_of
from ..transforms.trace import RuleStep
from .meetings import takes_sparse
from .tracing import Traced, every_step


class Role(enum.Enum):
    ARRAY = enum.auto()  # it gets a gradient, and is computed with
    TREE = enum.auto()  # it gets a gradient, and is only indexed or looped over
    DENSE = enum.auto()  # data that is computed with
    FACTOR = enum.auto()  # the same, but only as a matrix in a product, so it may be sparse
    HOLDS_DENSE = enum.auto()  # data whose parts are computed with
    OTHER = enum.auto()  # any other data that bears on a gradient


def _if_sparse(node: Apply) -> Sequence[Atom]:
    """The arguments that make a node's result sparse if they are."""
    if isinstance(node.op, External):
        return node.args if node.op.keeps_sparse or node.op.noun == "floats" else ()
    return node.op.shared(node.args) if getattr(node.op, "kind", None) is Kind.CONTAINER else ()  # type: ignore[attr-defined]


def _computed_from(node: Apply) -> Sequence[Atom]:
    return (
        node.args
        if node.op.known_as == "unpack" or getattr(node.op, "noun", "") == "items"
        else data_of(node)
    )


def ambiguous_parameters(graph: Block, known: Types | None) -> set[str]:
    """Those in which a list of numbers would not act as the array that it is converted to."""

    def tells_lists(node: Apply) -> bool:
        if not isinstance(node.op, External):
            return False
        symbol = operator_of(parsed(node.op.template))
        if (
            symbol
            and known
            and any(known[x].is_(Is.ARRAY) or known[x].is_floating for x in node.args)
        ):
            return False
        return node.op.tells_lists or symbol in (ast.Eq, ast.NotEq)

    def opened(node: Apply) -> Sequence[Atom]:
        return node.args[:1] if getattr(node.op, "reads_item", False) else ()

    told = (x for node in applications(graph) if tells_lists(node) for x in node.args)
    found = ancestors(graph, told, opened)
    return {param.name for param in graph.params if param in found}


def roles_of(request: Request, traced: Traced) -> dict[str, Role]:
    """For the parameters that bear on a gradient."""
    operands: set[Atom] = set()
    dense: set[Atom] = set()
    for step in reversed(list(every_step(traced.trace))):
        if isinstance(step, RuleStep):
            operands.update(step.inputs)
            dense.update(() if takes_sparse(step.rule) else step.inputs)
        elif step.op.known_as == "getitem":  # only an array has axes, or slices to compute with
            index = step.args[1].value if isinstance(step.args[1], Const) else None
            sliced = isinstance(index, slice) or traced.builder.made_by(step.args[1], "slice")
            axes = isinstance(index, tuple) and any(
                x in (None, ...) or isinstance(x, slice) for x in index
            )
            if axes or (sliced and step.results[0] in operands):
                operands.add(step.args[0])
    reaching_dense = ancestors(traced.forward, dense - traced.active, _if_sparse)
    reaching = ancestors(traced.forward, operands | traced.active, _computed_from)
    roles = {}
    for var in traced.inputs:
        roles[var.name] = Role.ARRAY if var in operands or var.name in request.shapes else Role.TREE
    for var in traced.params[: len(request.reading.parameters)]:
        if var in operands or var.name in request.shapes:
            roles.setdefault(var.name, Role.DENSE if var in reaching_dense else Role.FACTOR)
        elif var in reaching:
            roles.setdefault(var.name, Role.HOLDS_DENSE if var in reaching_dense else Role.OTHER)
    return roles
