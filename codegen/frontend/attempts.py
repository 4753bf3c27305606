"""Finds out at run time which handler of a `try` its statements would end in.

A graph has no exceptions. So a copy of the statements runs first, in a function of its own and
without gradients, and an ordinary branch on its outcome chooses what is differentiated.
"""

from collections.abc import Sequence

import numpy as np

from ..errors import UserError
from ..ir import types
from ..ir.builder import Builder, keep, name_value
from ..ir.external import Attempt, External, raising
from ..ir.graph import Apply, Atom, Block, Const, Node, applications, free_values, reads
from ..ir.liveness import prune
from ..ir.primitives import Primitive
from ..ir.type_rules import fixed
from .context import Context
from .spelling import is_installed, known_text

Kinds = tuple[type[BaseException], ...]

KEPT = External(template="discard(_0)", noun="unused", effect=True, discrete=True)
# Generated code cannot name the user's own exceptions. For each handler, one of these does.
_STAND_INS = ("StopAsyncIteration", "BufferError", "ReferenceError", "EOFError", "TabError")


def may_raise(node: Apply, catches: Kinds) -> bool:
    op = node.op
    if isinstance(op, External) and op.is_statement:
        return not op.template.startswith("raise Refusal")
    if not any(map(is_installed, catches)):
        return False
    if isinstance(op, External):
        return bool(op.meaning or op.refusal or op.fresh) and op.template != "_0"
    return not isinstance(op, Primitive) or op.reads_item or op.unpacks or op.name == "setitem"


def is_linear_algebra(node: Apply, catches: Kinds) -> bool:
    """A library's other handlers are for arguments of odd types, which the reading has settled."""
    is_caught = issubclass(np.linalg.LinAlgError, catches)
    return is_caught and "linalg." in getattr(node.op, "template", "")


def keep_errors(context: Context, nodes: Sequence[Node]) -> None:
    """Of steps that nothing reads, run those that raise for some values, as `cholesky` does."""
    for node in (x for x in nodes if isinstance(x, Apply) and not x.op.has_effect):
        text = getattr(node.op, "template", "")
        if getattr(node.op, "reads_item", False) or "linalg." in text or text.startswith("math."):
            context.emit(KEPT, node.results[0])


def _without_gradients(context: Context, block: Block, handlers: Sequence[Kinds]) -> Block:
    """It takes the values that the block reads, and leaves no trace but what it raises."""
    catches = tuple(kind for kinds in handlers for kind in kinds)
    steps = (x for x in applications(block) if x.results[0] not in context.findings.renewed)
    risky = [x for x in steps if may_raise(x, catches)]
    unread = {x for x in risky if not x.op.has_effect and x.results[0] not in {*reads(risky)}}

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op, kind = node.op, context.findings.raised.get(node.op)
        if kind and not is_installed(kind):
            places = (i for i, kinds in enumerate(handlers) if issubclass(kind, kinds))
            name = next((_STAND_INS[i] for i in places), "Refusal")
            return builder.emit(raising(f"{name}()"), (), node.position)
        if isinstance(op, External) and op.effect and op.refusal and not op.is_foreign:
            if op.discrete:  # it prints or warns
                return [Const(None)]
            raise UserError("this `try` draws random numbers; draw them before it")
        results = keep(builder, node, args)
        if node in unread:
            builder.emit(KEPT, results[:1], node.position)
        return results

    builder = Builder()
    builder.copy(block, (), rewrite)
    nodes = prune(builder.block((), ())).nodes
    return Block(tuple(free_values(nodes)), nodes, (Const(0),))


def outcome(
    context: Context, block: Block, handlers: Sequence[Kinds], floating: Sequence[str]
) -> Atom:
    """0 if the block runs through, or else the number of the handler, counted from 1."""
    if len(handlers) > len(_STAND_INS):
        raise UserError(f"this `try` has over {len(_STAND_INS)} handlers; join some of them")
    tried = _without_gradients(context, block, handlers)
    templates = " ".join(getattr(x.op, "template", "") for x in applications(tried))
    catches, imports = [("Refusal", 0)] * ("Refusal" in templates), []
    for place, kinds in enumerate(handlers):
        spelt = [known_text(kind) for kind in kinds if is_installed(kind)]
        names = [text for text, _ in spelt] + [_STAND_INS[place]] * (_STAND_INS[place] in templates)
        imports += [x for _, needed in spelt for x in needed]
        catches += (
            [(f"({', '.join(names)})" if names[1:] else names[0], place + 1)] if names else []
        )
    op = Attempt(
        noun="attempt",
        imports=tuple(imports),
        discrete=True,
        gives=fixed(types.INTEGER),
        tried=tried,
        catches=tuple(catches),
        raising=tuple(dict.fromkeys(floating)),
    )
    if not any(number for _, number in catches):
        return Const(0)
    (found,) = context.emit(op, *tried.params)
    name_value(found, "handler")
    return found
