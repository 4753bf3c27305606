# contraction_order.py, written by `vjpgen gen`.
"""The order in which to contract an einsum's operands, two at a time."""

import math
from functools import cache
from itertools import combinations

from .equations import Label

# An operand's number, or the two subtrees to contract.
Tree = int | tuple["Tree", "Tree"]

_MOST_FOR_EXACT_SEARCH = 7


def leaves(tree: Tree) -> frozenset[int]:
    """The operands under a tree."""
    return frozenset([tree]) if isinstance(tree, int) else leaves(tree[0]) | leaves(tree[1])


def contraction_order(terms: list[set[Label]], output: set[Label], sizes: dict[Label, int]) -> Tree:
    """The tree with the fewest multiplications; for many operands, a greedy one."""
    everything = frozenset(range(len(terms)))

    @cache
    def kept(group: frozenset[int]) -> frozenset[Label]:
        inside = frozenset[Label]().union(*(terms[i] for i in group))
        return inside & output.union(*(terms[i] for i in everything - group))

    def volume(labels: frozenset[Label]) -> int:
        return math.prod(sizes[label] for label in labels)

    @cache
    def cheapest(group: frozenset[int]) -> tuple[int, Tree]:
        first, *rest = sorted(group)
        options: list[tuple[int, Tree]] = []
        for count in range(len(rest)):
            for others in combinations(rest, count):
                left = frozenset((first, *others))
                (left_cost, left_tree), (right_cost, right_tree) = map(
                    cheapest, (left, group - left)
                )
                cost = left_cost + right_cost + volume(kept(left) | kept(group - left))
                options.append((cost, (left_tree, right_tree)))
        return min(options, key=lambda option: option[0], default=(0, first))

    def growth(pair: tuple[Tree, Tree]) -> tuple[bool, int]:
        left, right = (kept(leaves(tree)) for tree in pair)
        return not left & right, volume(kept(leaves(pair))) - volume(left) - volume(right)

    if len(terms) <= _MOST_FOR_EXACT_SEARCH:
        return cheapest(everything)[1]
    trees: list[Tree] = list(range(len(terms)))
    while len(trees) > 1:
        pair = min(combinations(trees, 2), key=growth)
        trees = [tree for tree in trees if tree not in pair] + [pair]
    return trees[0]
