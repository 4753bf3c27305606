"""Settles what a pullback keeps: no array for its shape alone, and none that a caller shares."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..ir.builder import Builder
from ..ir.external import OVERLAP, External
from ..ir.flows import ancestors, descendants
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Node,
    Var,
    applications,
    defined,
    operands,
    reads,
    regions,
    rewired,
    spliced,
    substituted,
    variables,
    walk,
    with_regions,
)
from ..ir.inference import Types
from ..ir.liveness import live_values
from ..ir.primitives import PRIMITIVES, Kind, Primitive
from ..ir.types import Is
from .memory import shared_arguments


@dataclass(frozen=True)
class Reverse:
    """The graph gives the outputs and then the gradients. Its backward begins at `start`."""

    graph: Block
    types: Types
    start: int
    twins: dict[Var, Var]  # of the values that it keeps
    is_hopeful: bool = False  # a discarded entry may make a gradient NaN


def _measures(node: Node) -> bool:
    return isinstance(node, Apply) and isinstance(node.op, Primitive) and node.op.measures


def _is_early(node: Node) -> bool:
    return _measures(node) and not any(variables(operands(node)[1:]))


def values_read(nodes: Iterable[Node], types: Types) -> set[Atom]:
    """What these nodes compute with, and not only measure."""
    found = set[Atom]()
    for node in walk(nodes):
        if isinstance(node, Apply) and isinstance(node.op, Primitive):
            found.update(node.op.values_read(node.args))
        else:
            found.update(operands(node), *(region.results for region in regions(node)))
    return found


def _substituted(nodes: Iterable[Node], same: dict[Var, Atom]) -> tuple[Node, ...]:
    return spliced(Block((), tuple(nodes), ()), lambda x: [rewired(x, same)], same).nodes


def _asked_if_present(question: Apply, types: Types) -> list[Node]:
    """An optional input is asked only after a test, which is now the question's own."""
    if (
        question.op.name == "is_none"
        or not types.weak
        or not types[question.args[0]].may_be(Is.NONE)
    ):
        return [question]
    absent, (result,) = Var(), question.results
    asked = replace(question, results=(Var(),))
    nothing = Block((), (), (Const(() if question.op.name == "shape" else None),))
    test = Apply(PRIMITIVES["is_none"], question.args[:1], (absent,))
    types.infer([test, asked])
    return [test, If(absent, nothing, Block((), (asked,), asked.results), (result,))]


def _asking_again(block: Block, start: int, types: Types) -> tuple[Node, ...]:
    """The later nodes, with questions of their own. A question is printed wherever it is read."""
    again, same, read = list[Node](), dict[Var, Atom](), {*reads(block.nodes[start:])}
    for node in block.nodes[:start]:
        is_operator = isinstance(node, Apply) and bool(getattr(node.op, "syntax", ""))
        is_test = is_operator and types[node.results[0]].is_python
        if _measures(node) or (is_test and not same.keys().isdisjoint(operands(node))):
            again.append(replace(rewired(node, same), results=(Var(),)))
            same[node.results[0]] = again[-1].results[0]
            types.declare(again[-1].results[0], types[node.results[0]])
    same = {var: x for var, x in same.items() if not var.name}
    used = live_values(again, [same[var] for var in read if var in same])
    return (*(x for x in again if x.results[0] in used), *_substituted(block.nodes[start:], same))


def measure_early(
    block: Block, start: int, types: Types, also_kept: Collection[Atom] = ()
) -> tuple[Block, int]:
    """Ask each array as soon as it is made, if the nodes from `start` on only measure it."""
    forward, backward = block.nodes[:start], _asking_again(block, start, types)
    questions = [node for node in walk(backward) if isinstance(node, Apply) and _is_early(node)]
    others = [node for node in walk(backward) if not _is_early(node)]
    kept = {*also_kept, *defined(backward), *(x for node in others for x in operands(node))}
    kept.update(x for node in others for region in regions(node) for x in region.results)
    top = [*block.params, *(x for node in forward for x in node.results)]
    at_hand = [x for x in top if x in kept and types[x].is_(Is.NUMPY) and x not in types.unassigned]
    asked: dict[Atom, dict[str, Apply]] = defaultdict(dict)
    same, twins = dict[Var, Atom](), dict[Apply, Apply]()
    for node in questions:
        array, known = node.args[0], types[node.args[0]]
        if (
            array in kept
            or not isinstance(array, Var)
            or array in types.unassigned
            or known.is_python
        ):
            continue
        by_dtype = getattr(node.op, "asks_dtype", False)
        alike = (
            x for x in at_hand if (known.has_dtype_of if by_dtype else known.has_shape_of)(types[x])
        )
        if known.is_(Is.NUMPY) and node.op.name != "is_none" and (twin := next(alike, None)):
            twins[node] = replace(node, args=(twin, *node.args[1:]))
            continue
        first = asked[array].setdefault(node.op.name, node)
        same[node.results[0]] = first.results[0]
        first.results[0].is_early = True

    def after(values: Iterable[Var]) -> list[Node]:
        return [
            y for x in values for node in asked[x].values() for y in _asked_if_present(node, types)
        ]

    def rebuilt_nodes(nodes: Iterable[Node]) -> list[Node]:
        found: list[Node] = []
        for node in nodes:
            if same.keys().isdisjoint(node.results):
                node = twins.get(node, node) if isinstance(node, Apply) else node
                found += [with_regions(rewired(node, same), rebuilt), *after(node.results)]
        return found

    def rebuilt(region: Block) -> Block:
        nodes = (*after(region.params), *rebuilt_nodes(region.nodes))
        return Block(region.params, nodes, substituted(region.results, same))

    earlier = [*after(block.params), *rebuilt_nodes(forward)]
    nodes = (*earlier, *rebuilt_nodes(backward))
    return Block(block.params, nodes, substituted(block.results, same)), len(earlier)


def _sources(forward: Sequence[Node], values: Iterable[Atom], types: Types) -> set[Atom]:
    """These values, and all whose memory they may be or hold."""
    found = ancestors(Block((), tuple(forward), ()), values, lambda x: shared_arguments(x, types))
    return {x for x in found if not types[x].is_fixed}


def _sharing(forward: Sequence[Node], values: Iterable[Atom], types: Types) -> set[Atom]:
    """These values, and all that may be or hold their memory."""
    given = [x for x in values if not types[x].is_fixed]
    found = descendants(Block((), tuple(forward), ()), given, lambda x: shared_arguments(x, types))
    return {x for x in found if not types[x].is_fixed}


def _is_by_entry(node: Node) -> bool:
    if isinstance(node, If):
        return all(map(_is_by_entry, (*node.then.nodes, *node.orelse.nodes)))
    kind = getattr(node.op, "kind", None) if isinstance(node, Apply) else None
    return kind in (Kind.ELEMENTWISE, Kind.PREDICATE, Kind.PART) or _is_early(node)


def derive_early(
    block: Block, start: int, types: Types, cotangents: Sequence[Var], always: Collection[Node]
) -> tuple[Block, int]:
    """Compute a slope in the forward, if keeping it spares a copy of an argument or the output."""
    forward, backward = block.nodes[:start], block.nodes[start:]
    late, moved = {*defined(backward), *cotangents}, list[Node]()
    for node in backward:
        own = defined([node])
        if _is_by_entry(node) and node in always and late.isdisjoint({*reads([node])} - own):
            late -= own
            moved.append(node)
    rest = [node for node in backward if node not in moved]

    def cost(earlier: Sequence[Node], later: Sequence[Node]) -> tuple[int, int]:
        kept = values_read(later, types) - defined(later) - {*cotangents}
        arrays = {x for x in kept if types[x].may_be(Is.ARRAY)}
        reached = [*block.params, *_sources(earlier, block.results[:1], types)]
        return len(arrays), len(arrays & _sharing(earlier, reached, types))

    before, after = cost(forward, backward), cost((*forward, *moved), rest)
    if after[0] > before[0] or after[1] >= before[1]:
        return block, start
    return replace(block, nodes=(*forward, *moved, *rest)), start + len(moved)


def _saved_by_loops(forward: Sequence[Node], arguments: Sequence[Var], types: Types) -> set[Atom]:
    """The caller's values of which a loop saves a part on every trip."""
    steps = list(applications(Block((), tuple(forward), ())))
    recorded = (x for node in steps if node.op.name == "record" for x in node.args)
    # A copy would hide the sharing that such a test is there to find.
    tested = (x for node in steps if getattr(node.op, "noun", "") == OVERLAP for x in node.args)
    watched = _sharing(forward, _sources(forward, tested, types), types)
    return (_sources(forward, recorded, types) - watched) & _sharing(forward, arguments, types)


def _may_be_iterator(node: Node, types: Types) -> bool:
    """Its type is that of a list. A conversion or a check, which has an effect, gives none."""
    is_python = isinstance(node, Apply) and isinstance(node.op, External) and not node.op.effect
    return is_python and types[node.results[0]].may_be(Is.LIST)


def _under_conditions(
    nodes: Iterable[Node], conditions: Mapping[Node, Callable[[Builder], Atom]], types: Types
) -> list[Node]:
    builder = Builder(observer=lambda x: types.infer([x]) if isinstance(x, Apply) else None)
    for node in nodes:
        needed = conditions[node](builder) if node in conditions else Const(True)
        if needed != Const(True) and isinstance(node, Apply):
            made = replace(node, results=(Var(),))
            types.infer([made])
            arms = Block((), (made,), made.results), Block((), (), node.args)
            node = If(needed, *arms, node.results)
        builder.nodes.append(node)
    return builder.nodes


def _copied_in_arms(
    node: Node, value: Atom, held: set[Atom], is_held: Callable[[Atom], bool], types: Types
) -> Node | None:
    """The branch that gives this value, copying it only where it must. None if that is always."""
    if not (isinstance(node, If) and value in node.results) or value in held:
        return None
    place, arms, spared = node.results.index(value), list[Block](), False
    for arm in (node.then, node.orelse):
        given, nodes = arm.results[place], arm.nodes
        inner = [_copied_in_arms(x, given, held, is_held, types) for x in nodes]
        if not is_held(given) or any(inner):
            spared, nodes = True, tuple(x or y for x, y in zip(inner, nodes, strict=True))
        else:
            nodes = (*nodes, Apply(PRIMITIVES["deep_copy"], (given,), (given := Var(),)))
            types.infer(nodes[-1:])
        arms.append(Block((), nodes, (*arm.results[:place], given, *arm.results[place + 1 :])))
    return replace(node, then=arms[0], orelse=arms[1]) if spared else None


def with_copies(
    block: Block,
    start: int,
    types: Types,
    arguments: Sequence[Var],
    outputs: int,
    is_needed: Callable[[Builder, Var, Sequence[Node]], Atom],
) -> tuple[Block, int]:
    """Copy what the nodes from `start` on read and a caller could change.

    The first results are the outputs. `is_needed` is given a value, and the nodes that read it.
    """
    forward, backward, own = block.nodes[:start], block.nodes[start:], dict[Var, Atom]()
    earlier, conditions = list[Node](), dict[Node, Callable[[Builder], Atom]]()

    def copy(values: Iterable[Var], for_all: bool) -> dict[Var, Atom]:
        found: dict[Var, Atom] = {}
        for var in dict.fromkeys(values):
            found[var] = twin = var.twin()
            earlier.append(node := Apply(PRIMITIVES["deep_copy"], (var,), (twin,)))
            types.infer([node])
            is_read = types.weak and not for_all
            readers = (
                [x for x in backward if var in values_read([x], types)] if is_read else backward
            )
            conditions[node] = partial(
                lambda x, y, builder: is_needed(builder, x, y), twin, readers
            )
        return found

    saved, at_top = _saved_by_loops(forward, arguments, types), set[Atom](arguments)
    for node in forward:  # the whole is copied once, before a loop or an iterator takes it
        is_lazy = _may_be_iterator(node, types) and node.results[0] in saved
        if is_lazy or not isinstance(node, Apply):
            taken = (x for x in reads([node]) if x in saved and x in at_top and x not in own)
            own |= copy(taken, for_all=True)
        earlier += _substituted([node], own)
        at_top.update(() if is_lazy else node.results)
    backward, results = _substituted(backward, own), substituted(block.results, own)
    read = values_read(backward, types)
    kept = [x for x in (*arguments, *(x for node in earlier for x in node.results)) if x in read]
    exposed = _sharing(earlier, arguments, types)
    later = copy((x for x in kept if x in exposed), for_all=False)
    held = _sources(earlier, [x for x in kept if x not in later], types)
    original = [*earlier]

    def is_held(value: Atom) -> bool:
        return not held.isdisjoint(_sources(original, [value], types))

    shared = [x for x in variables(results[:outputs]) if is_held(x)]
    for var in [x for x in shared if types.weak]:
        if any(branches := [_copied_in_arms(x, var, held, is_held, types) for x in earlier]):
            earlier[:] = [x or y for x, y in zip(branches, earlier, strict=True)]
            shared.remove(var)
    delivered = copy(shared, for_all=True)
    for var in variables(delivered.values()):
        var.name, var.pinned = "", False
    earlier = _under_conditions(earlier, conditions, types)
    results = (*substituted(results[:outputs], delivered), *substituted(results[outputs:], later))
    return Block(block.params, (*earlier, *_substituted(backward, later)), results), len(earlier)
