# equations.py, written by `vjpgen gen`.
"""Einsum equations: reading them, and exchanging an operand's term with the output's."""

import re
from functools import lru_cache

from .arrays import Array, Shape

Label = str | int  # a letter, or an axis of the ellipsis counted from its right end
Labels = tuple[Label, ...]

_TERM = re.compile(r" *(?:[a-zA-Z] *)*(?:\.\.\. *(?:[a-zA-Z] *)*)?")


@lru_cache(maxsize=1024)
def split_equation(subscripts: str) -> tuple[tuple[str, ...], str]:
    """The operands' terms and the output's, without spaces; an implicit output is spelt out."""
    if not isinstance(subscripts, str):
        raise TypeError(f"einsum: the subscripts must be a string, not {type(subscripts).__name__}")
    left, arrow, output = subscripts.partition("->")
    for term in (*left.split(","), output):
        if not _TERM.fullmatch(term):
            raise ValueError(
                f"einsum: {term!r} in {subscripts!r} must be letters and at most one '...'"
            )
    left = left.replace(" ", "")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        output = ("..." if "." in left else "") + "".join(once)
    return tuple(left.split(",")), output.replace(" ", "")


@lru_cache(maxsize=1024)
def exchange(subscripts: str, slot: int) -> str:
    """The equation with one operand's term and the output's term exchanged."""
    terms, output = split_equation(subscripts)
    return ",".join((*terms[:slot], output, *terms[slot + 1 :])) + "->" + terms[slot]


def check_output(subscripts: str) -> None:
    """Refuse an output term that np.einsum refuses."""
    terms, output = split_equation(subscripts)
    for letter in output.replace(".", ""):
        if output.count(letter) > 1:
            raise ValueError(f"einsum: the output of {subscripts!r} repeats the label {letter!r}")
        if not any(letter in term for term in terms):
            raise ValueError(f"einsum: no operand of {subscripts!r} has the label {letter!r}")


def _label_axes(term: str, rank: int, subscripts: str) -> Labels:
    before, dots, after = term.partition("...")
    spare = rank - len(before) - len(after)
    if spare < 0 or (spare and not dots):
        raise ValueError(f"einsum: {term!r} in {subscripts!r} does not fit an array of rank {rank}")
    return (*before, *range(spare - 1, -1, -1), *after)


def label_axes(
    subscripts: str, ranks: tuple[int, ...], output_rank: int | None
) -> tuple[list[Labels], Labels]:
    """One label for each axis of the operands, and of the output (of this rank, if given)."""
    terms, output = split_equation(subscripts)
    if len(terms) != len(ranks):
        raise ValueError(f"einsum: {subscripts!r} takes {len(terms)} operands, not {len(ranks)}")
    labels = [_label_axes(term, rank, subscripts) for term, rank in zip(terms, ranks, strict=True)]
    if output_rank is None:
        check_output(subscripts)
        spare = max(sum(isinstance(label, int) for label in term) for term in labels)
        if spare and "." not in output:
            raise ValueError(f"einsum: the output of {subscripts!r} needs a '...'")
        output_rank = len(output.replace(".", "")) + spare
    return labels, _label_axes(output, output_rank, subscripts)


def label_sizes(subscripts: str, terms: list[Labels], shapes: list[Shape]) -> dict[Label, int]:
    """The size of each label. Size 1 broadcasts between terms, but not within one."""
    sizes: dict[Label, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, size in zip(term, shape, strict=True):
            first, known = shape[term.index(label)], sizes.get(label, 1)
            if size != first or (size != known and 1 not in (size, known)):
                what = f"label {label!r}" if isinstance(label, str) else "an axis of '...'"
                other = first if size != first else known
                raise ValueError(f"einsum: {what} in {subscripts!r} has sizes {other} and {size}")
            sizes[label] = known if size == 1 else size
    return sizes


@lru_cache(maxsize=1024)
def _output_shape(subscripts: str, *shapes: Shape) -> Shape:
    terms, output = label_axes(subscripts, tuple(map(len, shapes)), None)
    sizes = label_sizes(subscripts, terms, list(shapes))
    return tuple(sizes[label] for label in output)


def einsum_shape(subscripts: str, *operands: Array) -> Shape:
    """The shape of the einsum, without computing it."""
    return _output_shape(subscripts, *[operand.shape for operand in operands])
