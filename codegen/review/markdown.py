"""Puts a rule's text into Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence

from ..targets.numpy.header import visible

# An underscore inside a word marks nothing up, and nor does a lone `<` or `&` before a space.
_MARKUP = re.compile(r"[\\`*\[\]|~$#!>]|[<&](?! )|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)] )")
# GitHub turns these into mentions, emoji and links even when they are escaped.
_LIVE = re.compile(r"(\S*(?:@\w|#\d|://|www\.|:\w+:)\S*)")


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def code(text: str) -> str:
    text = one_line(text)
    fence, space = "`" * (_longest_fence(text) + 1), " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}" if text else ""


def plain(text: str) -> str:
    def escaped(words: str) -> str:
        return _LIST_NUMBER.sub(r"\1\\", _MARKUP.sub(lambda found: "\\" + found[0], words))

    parts = _LIVE.split(one_line(text))
    return "".join(code(x) if i % 2 else escaped(x) for i, x in enumerate(parts))


def prose(text: str) -> str:
    """Text in which backticks mark code, as vjpgen's own sentences do."""
    parts = re.split(r"(?<!\S)`([^`]+)`(?![^\s.,;:)])", one_line(text))
    return "".join(
        code(x) if i % 2 else " " * x.startswith(" ") + plain(x) + " " * (x[1:][-1:] == " ")
        for i, x in enumerate(parts)
    )


def block(text: str, language: str = "python") -> str:
    fence = "`" * max(3, _longest_fence(text) + 1)
    return f"{fence}{language}\n{visible(text.expandtabs(4))}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown. In a table a bar ends a cell even inside code."""

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", x) for x in cells) + " |"

    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)])
