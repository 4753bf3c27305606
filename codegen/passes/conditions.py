"""Lets a backward repeat a cheap test of the forward's, which then need not be kept for it."""

from dataclasses import replace

from ..ir.graph import Apply, Atom, Block, Const, If, Node, Var, applications, with_regions
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Primitive


def with_tests_repeated(block: Block, types: Types) -> Block:
    """For a graph that reads values of regions that have ended."""
    cheap = {
        node.results[0]: node
        for node in applications(block)
        if isinstance(node.op, Primitive)
        and (node.op.syntax or node.op.measures or node.op.on_flags)
        and types[node.results[0]].is_python
    }

    def region(inner: Block, outside: frozenset[Var]) -> Block:
        nodes, in_reach = list[Node](), {*outside, *inner.params}

        def repeated(atom: Atom) -> Atom:
            if isinstance(atom, Const) or atom in in_reach or atom not in cheap:
                return atom
            args, result = tuple(map(repeated, cheap[atom].args)), Var()
            if not all(isinstance(x, Const) or x in in_reach for x in args):
                return atom
            nodes.append(Apply(cheap[atom].op, args, (result,)))
            in_reach.add(result)
            return result

        for node in inner.nodes:
            if isinstance(node, If):
                node = replace(node, condition=repeated(node.condition))
            nodes.append(with_regions(node, lambda x: region(x, frozenset(in_reach))))
            in_reach.update(node.results)
        return replace(inner, nodes=tuple(nodes))

    return prune(region(block, frozenset()))
