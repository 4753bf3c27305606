"""How a function uses each of its parameters, which decides how an argument is taken in."""

from collections.abc import Sequence

from ..autodiff.trace import RuleStep
from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import Apply, Atom, Const, applications
from .derivatives import Request, Traced, every_step
from .sparsity import if_sparse

_TAKING_SPARSE = ("matmul", "dot")


def ambiguous_parameters(request: Request) -> tuple[str, ...]:
    """Those in which a list of numbers would not act as the array that it is converted to."""
    graph = request.reading.graph
    telling = (x for x in applications(graph) if isinstance(x.op, External) and x.op.tells_lists)

    def opened(node: Apply) -> Sequence[Atom]:
        return node.args[:1] if node.op.name in ("getitem", "item_of") else ()

    found = ancestors(graph, [arg for node in telling for arg in node.args], opened)
    return tuple(
        var.name for var in graph.params[: len(request.reading.parameters)] if var in found
    )


def roles_of(request: Request, traced: Traced) -> dict[str, str]:
    """The roles that `Call` takes, for the parameters that bear on a gradient."""
    operands: set[Atom] = set()
    dense: set[Atom] = set()
    for step in reversed(list(every_step(traced.trace))):
        if isinstance(step, RuleStep):
            operands.update(step.inputs)
            dense.update(() if step.rule.name in _TAKING_SPARSE else step.inputs)
        elif step.op.name == "getitem":  # only an array has axes, or slices to compute with
            index = step.args[1].value if isinstance(step.args[1], Const) else None
            sliced = isinstance(index, slice) or traced.builder.made_by(step.args[1], "slice")
            axes = isinstance(index, tuple) and any(
                x in (None, ...) or isinstance(x, slice) for x in index
            )
            if axes or (sliced and step.results[0] in operands):
                operands.add(step.args[0])
    reaching_dense = ancestors(traced.forward, dense - traced.active, if_sparse)
    reaching = ancestors(traced.forward, operands | traced.active, lambda node: node.args)
    roles = {}
    for var in traced.inputs:
        roles[var.name] = "array" if var in operands or var.name in request.shapes else "tree"
    for var in traced.params[: len(request.reading.parameters)]:
        if var in operands or var.name in request.shapes:
            roles.setdefault(var.name, "dense" if var in reaching_dense else "factor")
        elif var in reaching:
            roles.setdefault(var.name, "holds dense" if var in reaching_dense else "other")
    return roles
