# patterns.py, written by `vjpgen gen`.
"""Shape patterns such as "... n n", and their check at run time.

A word of a pattern is a named size, a number, a product such as `channels*pixels`, `...` for
any leading axes, or `*name` for the axes listed in a parameter. `|` separates alternatives.
"""

import math
from collections.abc import Mapping
from typing import Any

from .arrays import Shape


def alternatives(pattern: str) -> list[list[str]]:
    """The words of each alternative."""
    return [alternative.split() for alternative in pattern.split("|")]


def _size_fits(word: str, size: int, sizes: dict[str, Any]) -> bool:
    factors = [int(name) if name.isdigit() else sizes.get(name, name) for name in word.split("*")]
    known = math.prod(factor for factor in factors if not isinstance(factor, str))
    unknown = [factor for factor in factors if isinstance(factor, str)]
    if not unknown or known == 0:
        return bool(size == known)
    if len(unknown) == 1:
        sizes[unknown[0]] = size // known
    return bool(size % known == 0)


def _shape_fits(words: list[str], shape: Shape, sizes: dict[str, Any]) -> bool:
    axes: list[str] = []
    for word in words:
        axes += map(str, sizes[word[1:]]) if word.startswith("*") else [word]
    if axes[:1] == ["..."]:
        axes = axes[1:]
        shape = shape[max(len(shape) - len(axes), 0) :]
    return len(axes) == len(shape) and all(
        _size_fits(word, size, sizes) for word, size in zip(axes, shape, strict=True)
    )


def check_pattern(op: str, name: str, pattern: str, shape: Shape, sizes: dict[str, Any]) -> None:
    """Raise unless the shape fits the pattern, and add the sizes that it settles."""
    for words in alternatives(pattern):
        trial = dict(sizes)
        if _shape_fits(words, shape, trial):
            sizes.update(trial)
            return
    raise ValueError(f"{op}: {name} has shape {shape}, but {_expectation(pattern, sizes)}")


def _expectation(pattern: str, sizes: Mapping[str, Any]) -> str:
    forms = " or ".join(f"({', '.join(words)})" for words in alternatives(pattern))
    named = dict.fromkeys(pattern.replace("*", " ").replace("|", " ").split())
    known = ", ".join(f"{name} = {sizes[name]}" for name in named if name in sizes)
    text = f"must be {forms}" + (f" with {known}" if known else "")
    if any("*" in word[1:] for word in pattern.split()):
        text += ", each factor dividing its axis exactly"
    return text
