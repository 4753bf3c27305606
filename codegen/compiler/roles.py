"""How a function uses each of its parameters, which decides how an argument is taken in."""

from collections.abc import Sequence

from ..autodiff.trace import RuleStep
from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import Apply, Atom, Const
from .derivatives import Request, Traced, every_step

_TAKING_SPARSE = ("matmul", "dot")


def _if_sparse(node: Apply) -> Sequence[Atom]:
    """The arguments that make a node's result sparse if they are."""
    if isinstance(node.op, External):
        return node.args if node.op.keeps_sparse or node.op.noun == "floats" else ()
    if node.op.name in ("getitem", "item_of"):
        return node.args[:1]
    return node.args if node.op.name in ("unpack", "pack", "pack_list", "append") else ()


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
    reaching_dense = ancestors(traced.forward, dense - traced.active, _if_sparse)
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
