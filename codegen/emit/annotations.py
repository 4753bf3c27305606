"""The few annotations that a strict type checker needs inside a generated function."""

import re
from collections.abc import Mapping

_ASSIGNMENT = re.compile(r"( *)(\w+)(?:: (\w+))? = (.*)", re.DOTALL)


def annotated(lines: list[str], types: Mapping[str, str]) -> list[str]:
    """Each name's first assignment gets its type, or else any that a later one has."""
    found = [_ASSIGNMENT.fullmatch(line) for line in lines]
    waiting = {x[2]: x[3] for x in found if x and x[3]} | dict(types)

    def rewritten(match: re.Match[str]) -> str:
        indent, name, _, value = match.groups()
        annotation = f": {waiting.pop(name)}" if name in waiting else ""
        return f"{indent}{name}{annotation} = {value}"

    return [rewritten(x) if x else line for line, x in zip(lines, found, strict=True)]
