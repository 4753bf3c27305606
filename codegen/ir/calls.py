"""Operations that call what the compiler does not open, and so bring derivatives of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

from .builder import Builder
from .external import External
from .graph import Atom


@dataclass(eq=False, repr=False)
class Differentiated(External):
    """`args` are those of a node, `out` is its result, and `places` are of its active args."""

    def push(
        self, builder: Builder, args: Sequence[Atom], out: Atom, dots: dict[int, Atom]
    ) -> Atom:
        """The tangent of the result, from those of the active args by their places."""
        raise NotImplementedError

    def pull(
        self, builder: Builder, args: Sequence[Atom], out: Atom, g: Atom, places: Sequence[int]
    ) -> Sequence[Atom]:
        """The cotangent of each active arg."""
        raise NotImplementedError


def placeholders(start: int, count: int) -> str:
    """Arguments in a template, each with a comma after it."""
    return "".join(f"_{i}, " for i in range(start, start + count))


def each_like(builder: Builder, found: Atom, models: Sequence[Atom]) -> list[Atom]:
    """The items of a list of cotangents, which have the forms of these values."""
    items = builder.several("unpack", found, count=len(models))
    return [builder.primitive("like", *pair) for pair in zip(items, models, strict=True)]
