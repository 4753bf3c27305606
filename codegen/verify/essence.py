"""Finds the claims that are one claim, so that it is proved once.

Two axes whose indices always come as a pair are one axis, of the product of their sizes. As a
claim holds for all sizes, it holds with two such axes exactly if it does with one.
"""

import math
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from itertools import permutations

from . import terms
from .algebra.indices import Index, Indices, Role, Size, numbered
from .claims import Claim, Gradient
from .terms import Term

# What takes its indices in any order, as just a name for an entry.
_ORDERLESS = ("entry", "total", "greatest", "middle")

_remembered = lru_cache(maxsize=4096)


def _roots(claim: Claim) -> list[Term]:
    values = [gradient.value for gradient in claim.gradients]
    return [*claim.domain, claim.definition, claim.forward, claim.loss, *values]


def _index_lists(claim: Claim, nodes: list[Term]) -> list[Indices]:
    found = [claim.at, *(x.at for x in claim.gradients)]
    found += [y for x in nodes if x.at or x.bound for y in (x.at, x.bound)]
    return [indices for indices in dict.fromkeys(found) if indices]


def _rebuilt(
    claim: Claim, indices: Callable[[Indices], Indices], term: Callable[[Term], Term]
) -> Claim:
    return Claim(
        tuple(map(term, claim.domain)),
        indices(claim.at),
        term(claim.definition),
        term(claim.forward),
        term(claim.loss),
        tuple(
            Gradient(x.name, indices(x.at), x.is_complex, term(x.value)) for x in claim.gradients
        ),
    )


def _are_paired(first: Size, second: Size, lists: list[Indices]) -> bool:
    pairs: set[tuple[Index, Index]] = set()
    for indices in lists:
        left = [x for x in indices if x.size == first]
        if len(left) != len(right := [x for x in indices if x.size == second]):
            return False
        pairs.update(zip(left, right, strict=True))
    return len(pairs) == len({x for x, _ in pairs}) == len({y for _, y in pairs})


def _only_multiplied(first: Size, second: Size, roots: list[Term], nodes: list[Term]) -> bool:
    """Whether the two sizes, as numbers, occur only as `... * first * second`."""
    one, other = (terms.term("size", data=size) for size in (first, second))
    halves = {one, *(x for x in nodes if x.op == "multiply" and x.args[1] is one)}
    alone = {*halves, other}
    for node in nodes:
        if node in halves:
            rest = node.args[:1]
        elif node.op == "multiply" and node.args[0] in halves and node.args[1] is other:
            rest = ()
        else:
            rest = node.args
        if not alone.isdisjoint(rest):
            return False
    return alone.isdisjoint(roots)


def _free_sizes(nodes: list[Term], lists: list[Indices], ops: tuple[str, ...]) -> list[Size]:
    """Those that may be any size, and whose indices only these operations take."""
    indices = [index for found in lists for index in found]
    pinned = {x.size for x in indices if x.size.value or x.role is Role.FIXED}
    pinned |= {x.size for node in nodes if node.op not in ops for x in node.at + node.bound}
    return [size for size in dict.fromkeys(x.size for x in indices) if size not in pinned]


@lru_cache(maxsize=16)
def _nodes(claim: Claim) -> list[Term]:
    return terms.subterms(*_roots(claim))


def _spare_size(claim: Claim) -> Size | None:
    roots, nodes = _roots(claim), _nodes(claim)
    lists = _index_lists(claim, nodes)
    for first, second in permutations(_free_sizes(nodes, lists, _ORDERLESS), 2):
        if _are_paired(first, second, lists) and _only_multiplied(first, second, roots, nodes):
            return second
    return None


def _without(claim: Claim, spare: Size) -> Claim:
    """The claim where this size is 1."""

    def kept(indices: Indices) -> Indices:
        return tuple(index for index in indices if index.size != spare)

    new: dict[Term, Term] = {}
    for node in _nodes(claim):
        args, bound = [new[arg] for arg in node.args], node.bound and kept(node.bound)
        at = node.at and kept(node.at)
        if (node.op == "size" and node.data == spare) or (node.op == "delta" and not at):
            new[node] = terms.ONE
        elif node.op == "multiply" and terms.ONE in args:
            new[node] = args[args[0] is terms.ONE]
        elif node.bound and not bound:
            new[node] = args[0]
        elif (tuple(args), at, bound) == (node.args, node.at, node.bound):
            new[node] = node
        else:
            new[node] = terms.term(node.op, *args, data=node.data, at=at, bound=bound)
    return _rebuilt(claim, kept, new.__getitem__)


class _Renaming:
    """Numbers sizes and free indices as they first appear, and bound ones by their binders."""

    def __init__(self) -> None:
        self._sizes: dict[Size, Size] = {}
        self._free: dict[Index, Index] = {}
        self._known: dict[object, Term] = {}

    def _size(self, old: Size) -> Size:
        if old not in self._sizes:
            self._sizes[old] = Size(str(len(self._sizes)), old.value)
        return self._sizes[old]

    def _index(self, old: Index) -> Index:
        if old not in self._free:
            number = old.number if old.role is Role.FIXED else len(self._free)
            self._free[old] = Index(self._size(old.size), old.role, 0, number)
        return self._free[old]

    def indices(self, indices: Indices) -> Indices:
        return tuple(map(self._index, indices))

    def term(self, node: Term, around: tuple[tuple[Index, Index], ...] = ()) -> Term:
        if node.op == "multiply" and terms.ONE in node.args:
            return self.term(node.args[node.args[0] is terms.ONE], around)
        if not (node.free or node.args or node.op == "size"):
            return node
        around = tuple([pair for pair in around if pair[0] in node.free]) if around else ()
        key = node, around
        if (found := self._known.get(key)) is not None:
            return found
        if not (node.at or node.bound or node.op == "size"):
            found = terms.term(node.op, *[self.term(x, around) for x in node.args], data=node.data)
        elif node.at and not (node.args or node.bound):
            names = dict(around)
            at = tuple([names.get(index) or self._index(index) for index in node.at])
            found = terms.term(node.op, data=node.data, at=at)
        else:
            names = dict(around)
            level = 1 + max((index.level for index in names.values()), default=0)
            bound = numbered((self._size(x.size) for x in node.bound), Role.BOUND, level)
            inside = (*names.items(), *zip(node.bound, bound, strict=True))
            found = terms.term(
                node.op,
                *(self.term(arg, inside) for arg in node.args),
                data=self._size(node.data) if node.op == "size" else node.data,
                at=tuple(names.get(index) or self._index(index) for index in node.at),
                bound=bound,
            )
        self._known[key] = found
        return found


@_remembered
def merged(claim: Claim) -> Claim:
    """With paired axes merged, which leaves a prover fewer indices."""
    spare = _spare_size(claim)
    return merged(_without(claim, spare)) if spare else claim


@_remembered
def _renamed(claim: Claim) -> Claim:
    renaming = _Renaming()
    return _rebuilt(claim, renaming.indices, renaming.term)


def essence(claim: Claim) -> Claim:
    """With paired axes merged, and standard names for sizes and indices."""
    return _renamed(merged(claim))


def instances(claim: Claim, known: Container[Claim], most: float = math.inf) -> Iterator[Claim]:
    """The essence of what it says where some axes have size 1, as in a call of lower rank.

    Those of a `known` claim are left out, with that claim. One with over `most` sizes has too
    many to list, and gives just the nearest.
    """
    waiting, tried = [claim], set[frozenset[Size]]()
    for larger in waiting:
        nodes = _nodes(larger)
        sizes = _free_sizes(nodes, _index_lists(larger, nodes), (*_ORDERLESS, "delta"))
        for size in sizes:
            if (left := frozenset(sizes) - {size}) not in tried:
                tried.add(left)
                smaller = merged(_without(larger, size))
                if (found := _renamed(smaller)) not in known:
                    waiting += [smaller] * (len(sizes) <= most)
                    yield found
