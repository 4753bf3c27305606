"""What is known of a shape, without knowing a size.

A symbol stands for one size or one whole shape. It is a string if it means the same throughout
a call, and otherwise an object that is equal to itself alone. None stands for "unknown".
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

# The broadcast of these symbols, so 1 is the empty set. Any other number stands alone.
Size = frozenset[Hashable]
ONE: Size = frozenset()

# The broadcast of more symbols than this gets one of its own, which keeps the work linear.
_MOST_SYMBOLS = 6


class Shape(NamedTuple):
    """The broadcast of these sizes and of `parts`, which are shapes of unknown rank."""

    sizes: tuple[Size | None, ...] = ()
    parts: frozenset[Hashable] = frozenset()


class Reduced(NamedTuple):
    """A part: a shape with some axes cut to size 1."""

    base: Shape
    axis: Hashable


class Within(NamedTuple):
    """A part: some shape that broadcasts to `base`."""

    base: Shape
    symbol: Hashable


class Batch(NamedTuple):
    """A part: some leading axes, and then `last` axes of size 1."""

    symbol: Hashable
    last: int


NO_AXES = Shape()


def size_of(given: Hashable) -> Size:
    return ONE if given == 1 else frozenset([given])


def as_number(size: Size | None) -> int | None:
    if size is None:
        return None
    return next((x for x in size if isinstance(x, int)), None) if size else 1


def exact_sizes(shape: Shape | None) -> tuple[Size | None, ...] | None:
    """Each axis, if the rank is known."""
    return None if shape is None or shape.parts else shape.sizes


def of_rank(rank: int | None) -> Shape | None:
    return None if rank is None else Shape((None,) * rank)


def trimmed(size: Size | None, count: int) -> Size | None:
    """A size less this many, but at least 0."""
    if not count or size is None:
        return size
    if (number := as_number(size)) is not None:
        return size_of(max(number - count, 0))
    symbol, *more = size
    return size_of(f"{symbol} - {count}" if isinstance(symbol, str) and not more else (size, count))


def _broadcast_size(sizes: Sequence[Size | None]) -> Size | None:
    known = [size for size in sizes if size is not None]
    joined = ONE.union(*known)
    for symbol in joined:
        if isinstance(symbol, int):  # any other is this or 1, or else NumPy raises
            return size_of(symbol)
    return joined if len(known) == len(sizes) and len(joined) <= _MOST_SYMBOLS else None


def broadcast(shapes: Iterable[Shape | None]) -> Shape | None:
    found: list[Shape] = []
    for shape in shapes:
        if shape is None:
            return None
        if shape != NO_AXES and shape not in found:
            found.append(shape)
    if len(found) < 2:
        return found[0] if found else NO_AXES
    axes = zip_longest(*(shape.sizes[::-1] for shape in found), fillvalue=ONE)
    whole = Shape(tuple(map(_broadcast_size, axes))[::-1], ONE.union(*(x.parts for x in found)))
    idle = [x for x in whole.parts if isinstance(x, Reduced | Within) and covers(whole, x.base)]
    parts = whole.parts.difference(idle)
    return Shape(whole.sizes, parts) if len(parts) <= _MOST_SYMBOLS else None


def covers(large: Shape | None, small: Shape | None) -> bool:
    """Whether broadcasting with `small` certainly leaves `large` as it is."""
    if large is None or small is None or len(small.sizes) > len(large.sizes):
        return small == NO_AXES
    for whole, size in zip(large.sizes[::-1], small.sizes[::-1], strict=False):
        if size is None or not size <= (whole or ONE):
            return False
    return all(
        part in large.parts or (isinstance(part, Reduced | Within) and covers(large, part.base))
        for part in small.parts
    )


def are_same(first: Shape | None, second: Shape | None) -> bool:
    return first is not None and first == second and None not in first.sizes


def either(first: Shape | None, second: Shape | None) -> Shape | None:
    """What holds for a value that has one of two shapes."""
    if first == second:
        return first
    sizes, others = exact_sizes(first), exact_sizes(second)
    if sizes is None or others is None or len(sizes) != len(others):
        return None
    return Shape(tuple(x if x == y else None for x, y in zip(sizes, others, strict=True)))


def between(first: Shape | None, second: Shape | None) -> Shape | None:
    """The same of one particular value, which lies between what the two share and both."""
    both = broadcast([first, second])
    if not (first and second and both) or None in both.sizes:
        return None
    shared = first.sizes if first.sizes == second.sizes else ()
    return Shape(shared, first.parts & second.parts | {Within(both, object())})


def is_lasting(symbols: frozenset[Hashable] | None) -> bool:
    """Whether these mean the same on every trip of a loop."""
    plain = (x.symbol if isinstance(x, Batch) else x for x in symbols or ())
    return symbols is not None and all(isinstance(x, str | int) for x in plain)


def lasting(shape: Shape | None) -> Shape | None:
    if shape is None or not is_lasting(shape.parts):
        return None
    return Shape(tuple(x if is_lasting(x) else None for x in shape.sizes), shape.parts)


def with_symbols(shape: Shape | None) -> Shape:
    """With a new symbol for each unknown, so that what is made from a value is known to match."""
    if shape is None:
        return Shape((), frozenset([object()]))
    if None not in shape.sizes:
        return shape
    return Shape(tuple(size_of(object()) if x is None else x for x in shape.sizes), shape.parts)


def reduced(shape: Shape | None, axes: Sequence[int] | None, keepdims: bool) -> Shape | None:
    """After a reduction over these axes, or over all of them."""
    if axes is None and not keepdims:
        return NO_AXES
    sizes = exact_sizes(shape)
    if sizes is None:
        return None
    gone = range(len(sizes)) if axes is None else {i % max(len(sizes), 1) for i in axes}
    return Shape(
        tuple(ONE if i in gone else x for i, x in enumerate(sizes) if keepdims >= (i in gone))
    )


def any_matrices() -> Shape:
    return Shape((None, None), frozenset([Batch(object(), 2)]))


def batched(rule: Callable[..., Shape | None], count: int, *given: Shape | None) -> Shape | None:
    """A rule for known ranks that touches only the last `count` axes, whatever leads them."""
    known = [x for x in given if x and len(x.sizes) >= count]
    parts = [part for x in known for part in x.parts]
    if len(known) < len(given):
        return None if any(x is None or x.parts for x in given) else rule(*given)
    batches = [x for x in parts if isinstance(x, Batch) and x.last >= count]
    if len(batches) < len(parts):  # then the last axes may come from a part too
        found = rule(*[of_rank(count)] * len(given))
        return found and Shape(found.sizes, frozenset([Batch(object(), len(found.sizes))]))
    if (found := rule(*(Shape(x.sizes) for x in known))) is None:
        return None
    gained = len(found.sizes) - max(len(x.sizes) for x in known)
    return Shape(found.sizes, frozenset(Batch(x.symbol, x.last + gained) for x in batches))


def of_product(left: Shape | None, right: Shape | None) -> Shape | None:
    """That of `left @ right`."""
    first, second = exact_sizes(left), exact_sizes(right)
    if not first or not second:
        return None
    batch = broadcast([Shape(first[:-2]), Shape(second[:-2])])
    return batch and Shape(batch.sizes + first[-2:-1] + (second[-1:] if len(second) > 1 else ()))


def of_pattern(words: Sequence[str], own: str) -> Shape:
    """One alternative of a shape pattern. `own` is a symbol for what it leaves open."""
    parts = {own if word == "..." else word for word in words if word[0] in ".*"}
    if any(word[0] == "*" for word in words) and any(word[0] not in ".*" for word in words):
        return Shape((ONE,) * sum(word[0] not in ".*" for word in words), frozenset([own]))
    sizes = [
        size_of(int(word) if word.isdigit() else f"{own}[{axis}]" if "*" in word else word)
        for axis, word in enumerate(words)
        if word[0] not in ".*"
    ]
    is_batch = sizes and words[0] == "..." and len(sizes) + 1 == len(words)
    return Shape(tuple(sizes), frozenset([Batch(own, len(sizes))] if is_batch else parts))
