"""Whether a function computes the same on pandas objects as on their entries.

It is asked of objects that have one index and no NaN, which is checked when the function runs.
"""

import ast
import sys
from collections.abc import Collection, Iterable, Sequence

from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Loop, Var, applications, reads, walk
from ..ir.primitives import Primitive
from ..ir.python_types import library_object, parsed
from ..ir.types import SPARSE, Is
from .meetings import Meetings

# Python's spellings that give what they give on the entries, and no labels...
_ENDING = {"len", "shape", "ndim", "size", "float", "asarray", "array", "where", "norm", "outer"}
_ENDING |= {"dtype", "isinstance"}
# ... as these do, if they reduce all of it. The others keep the labels in their order.
_REDUCING = {"sum", "mean", "max", "min", "prod"}
_KEEPING = {"dot", "matmul", "T", "abs", "clip", "in_place", "unlisted"}


def _labels_after_reducing(call: ast.Call, op: External, ranks: set[int | None]) -> bool | None:
    is_function = callable(library_object(call.func, op))
    if len(call.args) > is_function or call.keywords:
        options = {(x.arg, ast.unparse(x.value).strip("()")) for x in call.keywords}
        keeps_rows = options == {("axis", "1")} and ranks == {2}
        return (
            True if keeps_rows or ({x for x, _ in options} <= {"axis"} and 2 not in ranks) else None
        )
    version = getattr(sys.modules.get("pandas"), "__version__", "3")
    is_whole = is_function and (2 not in ranks or not version.startswith(("1.", "2.")))
    return False if is_whole or ranks <= {0, 1} else None


def _labels_after(met: Meetings, node: Apply, labelled: Collection[Atom]) -> bool | None:
    """Whether a step's result has its operand's labels; None if it may depend on them."""
    op, shapes = node.op, [met[x].shape for x in node.args if x in labelled]
    ranks = {None if x is None or x.parts else len(x.sizes) for x in shapes}
    if not isinstance(op, External):
        is_plain = not isinstance(op, Primitive) or op.measures
        return False if is_plain else True if getattr(op, "display", None) else None
    spelt = parsed(op.template)
    if isinstance(spelt, ast.BinOp) and isinstance(spelt.op, ast.MatMult):
        return True
    if op.elementwise or isinstance(spelt, ast.Name):  # a table meets a series by its columns
        return None if ranks >= {1, 2} else True
    head = spelt.func if isinstance(spelt, ast.Call) else spelt
    name = getattr(head, "attr", getattr(head, "id", ""))
    if name in _REDUCING and isinstance(spelt, ast.Call):
        return _labels_after_reducing(spelt, op, ranks)
    is_test = op.noun in ("dtype", "is_absent", "is_array")
    return True if name in _KEEPING else False if name in _ENDING or is_test else None


def _labelled(met: Meetings, starts: Iterable[Atom]) -> set[Atom]:
    reached = descendants(met.graph, starts, lambda node: node.args)

    def keeping(node: Apply) -> Sequence[Atom]:
        is_reached = not reached.isdisjoint(node.args)
        return node.args if is_reached and _labels_after(met, node, reached) is not False else ()

    return descendants(met.graph, starts, keeping)


def meet(met: Meetings, first: Iterable[Atom], second: Iterable[Atom]) -> bool:
    """Whether a step computes with labels of both."""
    one = {x for x in _labelled(met, first) if met[x].may_be(Is.FOREIGN)}
    other = _labelled(met, second)
    steps = (x for x in applications(met.graph) if not one.isdisjoint(x.args))
    return any(
        getattr(x.op, "elementwise", False) and {*x.args} & (one - other) and {*x.args} & other
        for x in steps
    )


def is_blind_to_labels(met: Meetings, starts: Iterable[Atom], alone: bool = False) -> bool:
    """If `alone`, they must also meet no other object that may have labels."""
    labelled = _labelled(met, starts)
    for node in walk(met.graph.nodes):
        if isinstance(node, Loop) and node.items in labelled:
            return False
        if isinstance(node, Apply) and not labelled.isdisjoint(node.args):
            others = (met[x] for x in node.args if x not in labelled and alone)
            if any(x.may_be(Is.FOREIGN) and x.keys != SPARSE for x in others):
                return False
            if _labels_after(met, node, labelled) is None:
                return False
    return True


def column_reads(graph: Block, table: Var) -> dict[Atom, str]:
    """Each column that is read, with its name, if nothing else reads the table."""
    users = [node for node in applications(graph) if table in node.args]
    keys = (getattr(x.args[1], "value", 0) if x.op.known_as == "getitem" else 0 for x in users)
    found: dict[Atom, str] = {
        x.results[0]: key for x, key in zip(users, keys, strict=True) if isinstance(key, str)
    }
    return found if len(found) == [*reads(graph.nodes)].count(table) else {}
