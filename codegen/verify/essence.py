"""Finds the claims that are one claim, so that it is proved once.

Two axes whose indices always come as a pair are one axis, of the product of their sizes. As a
claim holds for all sizes, it holds with two such axes exactly if it does with one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations

from . import terms
from .algebra.indices import Index, Indices, Role, Size
from .claims import Claim
from .terms import Term

# What takes its indices in any order, as just a name for an entry.
_ORDERLESS = ("entry", "total", "greatest")


def _roots(claim: Claim) -> list[Term]:
    values = [gradient.value for gradient in claim.gradients]
    return [*claim.domain, claim.definition, claim.forward, claim.loss, *values]


def _index_lists(claim: Claim, nodes: list[Term]) -> list[Indices]:
    found = [
        claim.at,
        *(x.at for x in claim.gradients),
        *(y for x in nodes for y in (x.at, x.bound)),
    ]
    return [indices for indices in dict.fromkeys(found) if indices]


def _rebuilt(
    claim: Claim, indices: Callable[[Indices], Indices], size: Callable[[Size], Size | None]
) -> Claim:
    """A size that is mapped to None is dropped from the products that end with it."""
    new: dict[Term, Term] = {}
    for node in terms.subterms(*_roots(claim)):
        args = [new[arg] for arg in node.args]
        if node.op == "multiply" and node.args[1].op == "size" and not size(node.args[1].data):
            new[node] = args[0]
        elif node.bound and not indices(node.bound):
            new[node] = args[0]  # over one entry
        else:
            data = size(node.data) if node.op == "size" else node.data
            at, bound = indices(node.at), indices(node.bound)
            new[node] = terms.term(node.op, *args, data=data, at=at, bound=bound)
    return Claim(
        tuple(new[condition] for condition in claim.domain),
        indices(claim.at),
        new[claim.definition],
        new[claim.forward],
        new[claim.loss],
        tuple(replace(x, at=indices(x.at), value=new[x.value]) for x in claim.gradients),
    )


def _are_paired(first: Size, second: Size, lists: list[Indices]) -> bool:
    pairs: set[tuple[Index, Index]] = set()
    for indices in lists:
        left, right = ([x for x in indices if x.size == size] for size in (first, second))
        if len(left) != len(right):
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


def _free_sizes(nodes: list[Term], lists: list[Indices]) -> list[Size]:
    """Those that may be any size, and whose indices only tell entries apart."""
    indices = [index for found in lists for index in found]
    pinned = {x.size for x in indices if x.size.value or x.role is Role.FIXED}
    pinned |= {x.size for node in nodes if node.op not in _ORDERLESS for x in node.at + node.bound}
    return [size for size in dict.fromkeys(x.size for x in indices) if size not in pinned]


def _spare_size(claim: Claim) -> Size | None:
    roots = _roots(claim)
    nodes = list(terms.subterms(*roots))
    lists = _index_lists(claim, nodes)
    for first, second in permutations(_free_sizes(nodes, lists), 2):
        if _are_paired(first, second, lists) and _only_multiplied(first, second, roots, nodes):
            return second
    return None


def _without(claim: Claim, spare: Size) -> Claim:
    return _rebuilt(
        claim,
        lambda indices: tuple(x for x in indices if x.size != spare),
        lambda size: None if size == spare else size,
    )


def essence(claim: Claim) -> Claim:
    """With paired axes merged, and sizes and indices numbered as they first appear."""
    while spare := _spare_size(claim):
        claim = _without(claim, spare)
    sizes: dict[Size, Size] = {}
    renamed: dict[Index, Index] = {}

    def size(old: Size) -> Size:
        return sizes.setdefault(old, Size(str(len(sizes)), old.value))

    def index(old: Index) -> Index:
        number = old.number if old.role is Role.FIXED else len(renamed)
        return renamed.setdefault(old, Index(size(old.size), old.role, old.level, number))

    return _rebuilt(claim, lambda indices: tuple(map(index, indices)), size)


def instances(claim: Claim) -> Iterator[Claim]:
    """The essence of what it says where one axis has size 1, as in a call of lower rank."""
    nodes = list(terms.subterms(*_roots(claim)))
    counted = {node.data for node in nodes if node.op == "size"}
    for size in _free_sizes(nodes, _index_lists(claim, nodes)):
        if size not in counted:
            yield essence(_without(claim, size))
