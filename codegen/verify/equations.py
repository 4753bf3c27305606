"""The classes of einsum equations over which a rule that takes any equation is proved."""

from collections.abc import Iterator
from itertools import permutations, product

_SUBSCRIPT_COUNTS = (
    [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)],
    [(2,), (0, 2), (2, 0), (1, 2), (2, 1), (2, 2)],
    [(3,), (1, 1, 1)],
)
_CLASSES = (
    "one or two operands with up to one subscript each",
    "one or two operands with up to two subscripts each",
    "one or two operands with up to two subscripts each, of one with three, and of three with one",
)


def describe_equations(level: int) -> str:
    return (
        f"every equation of {_CLASSES[min(level, len(_CLASSES)) - 1]}; for up to one subscript "
        "each, also after an ellipsis of up to one axis"
    )


def _spellings(length: int, used: str = "") -> Iterator[str]:
    """Each pattern of repeated letters, once."""
    if len(used) == length:
        yield used
        return
    for letter in "ijkl"[: len(set(used)) + 1]:
        yield from _spellings(length, used + letter)


def _terms_and_outputs(counts: tuple[int, ...]) -> Iterator[tuple[list[str], str]]:
    for letters in _spellings(sum(counts)):
        remaining, distinct = iter(letters), sorted(set(letters))
        terms = ["".join(next(remaining) for _ in range(count)) for count in counts]
        for length in range(len(distinct) + 1):
            yield from ((terms, "".join(output)) for output in permutations(distinct, length))


def equations(level: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each equation of a class, with its operands' ranks."""
    for counts in (counts for group in _SUBSCRIPT_COUNTS[:level] for counts in group):
        for terms, output in _terms_and_outputs(counts):
            yield f"{','.join(terms)}->{output}", counts
            if counts in _SUBSCRIPT_COUNTS[0]:
                dotted = f"{','.join(f'...{term}' for term in terms)}->...{output}"
                yield from ((dotted, ranks) for ranks in product(*((n, n + 1) for n in counts)))
