"""Lays out source with templates, and with Black, which is spared the lines that it would keep."""

import re
from functools import cache, lru_cache
from importlib import resources
from itertools import groupby

import black
import jinja2
from black.mode import TargetVersion

_STYLE = black.Mode(target_versions={TargetVersion.PY311})
# Strings, powers, slices, blocks, exponents and parentheses around a whole side may all change.
_MAY_CHANGE = re.compile(r"""['":@]|\*\*|\de\+|(^ *|= |return )\(|, *[)\]=]""")
START_OF_CODE = "from __future__ import annotations\n"
_HIDDEN = re.compile(r"^ *_lines_(\d+)$", re.MULTILINE)


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    path = resources.files("vjpgen.templates").joinpath(f"{name}.py.jinja")
    return environment.from_string(path.read_text(encoding="utf-8"))


def formatted(text: str) -> str:
    return black.format_str(text, mode=_STYLE)


@lru_cache(maxsize=4)
def _formatted_once(code: str) -> str:
    # Support code and a carried rule have statements of several lines.
    is_plain = not re.search(r"^(# Support code|_RULES = )", code, re.MULTILINE)
    return formatted_functions(code) if is_plain else formatted(code)


def formatted_module(text: str) -> str:
    """A draft and its final text differ only in the docstring, so the code is laid out once."""
    docstring, start, code = text.rpartition(START_OF_CODE)
    if not docstring.endswith('"""\n\n'):
        return formatted(text)
    return f"{formatted(docstring)}\n{_formatted_once(start + code)}"


def _indent_if_settled(line: str) -> int:
    """0 for a line that Black must see."""
    code = line.lstrip()
    settled = code.startswith("# ") or (
        len(line) <= _STYLE.line_length and not _MAY_CHANGE.search(line)
    )
    return (len(line) - len(code)) * settled * bool(code)


def formatted_functions(text: str) -> str:
    """For text with one statement on each line. Black takes half a millisecond for a line."""
    runs: list[str] = []
    parts = text.split('"""')
    for index in range(0, len(parts), 2):  # outside the docstrings
        lines = []
        for indent, group in groupby(parts[index].split("\n"), _indent_if_settled):
            run = "\n".join(group)
            if indent and any(not line.lstrip().startswith("#") for line in run.split("\n")):
                runs.append(run)
                run = f"{' ' * indent}_lines_{len(runs) - 1}"
            lines.append(run)
        parts[index] = "\n".join(lines)
    return _HIDDEN.sub(lambda found: runs[int(found[1])], formatted('"""'.join(parts)))
