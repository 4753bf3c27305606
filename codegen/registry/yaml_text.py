"""A YAML file as a tree of nodes, or the place and cause of its first mistake."""

import json
import re
import warnings
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError

from ..errors import Position, UserError
from ..syntax.limits import DEEPEST_YAML, LARGEST_FILE

TOO_DEEP = f"this nests more than {DEEPEST_YAML} levels deep, or holds an alias of itself"

_QUOTE_IT = "inside {...} or [...], quote a formula that holds a comma or a bracket"
_HINTS = {
    "mapping values are not allowed": "check the indentation, and quote text that holds ': '",
    "expected ',' or ": f"close the bracket; {_QUOTE_IT}",
    "found undefined alias": "quote text that starts with '*'",
    "expected alphabetic or numeric": "quote text that starts with '*' or '&'",
    "character '`' that": "remove the Markdown fence, or quote the text",
    "that cannot start any token": "quote the text",
    "expected <block end>": 'check the indentation, and quote a formula that starts with [ or "',
    "could not find expected ':'": "write `key: value`, and indent the lines of a formula",
}


def read_text(path: Path) -> str:
    """In any encoding that YAML allows, which are JSON's, with each line break as a line feed."""
    with path.open("rb") as stream:
        data = stream.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        message = f"this file is larger than the limit of {LARGEST_FILE >> 20} MiB; split it"
        raise UserError(message, Position(str(path)))
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        where = _end_of(before, str(path))
        raise UserError("this file is not UTF-8 text; save it as UTF-8", where) from None
    # Files that were joined have a byte order mark at the start of each.
    return re.sub("(?m)^\ufeff", "", re.sub("\r\n?", "\n", text))


def _end_of(text: str, file: str) -> Position:
    return Position(file, text.count("\n") + 1, len(text) - text.rfind("\n"))


def documents(yaml: YAML, text: str, file: str) -> list[Node]:
    yaml.max_depth = DEEPEST_YAML
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", YAMLWarning)  # an anchor's name may be used again
            return list(yaml.compose_all(text))
    except MarkedYAMLError as error:
        raise _explained(error, text, file) from None
    except ReaderError as error:
        message = f"this is not valid YAML: it holds the character U+{error.character:04X}"
        raise UserError(message, _end_of(text[: error.position], file)) from None
    # The library lets Python's own errors through, for a bad escape or `%YAML` line.
    except (YAMLError, ValueError, OverflowError, AssertionError, KeyError):
        found = re.search(r"(?m)^%YAML (?!1\.[12]\b)|\\U[0-9a-fA-F]{8}", text)
        message = "this is not valid YAML: it has an unknown version or escape"
        raise UserError(message, _end_of(text[: found.start() if found else 0], file)) from None


def _explained(error: MarkedYAMLError, text: str, file: str) -> UserError:
    problem, mark = str(error.problem), error.problem_mark or error.context_mark
    if error.context_mark and re.search("end of stream|stream end|expected ':'", problem):
        mark = error.context_mark  # where the unfinished part starts
    where = Position(file, mark.line + 1, mark.column + 1)
    if isinstance(error, MaxDepthExceededError):
        return UserError(TOO_DEEP, where)
    if "'\\t'" in problem:
        return UserError("this is not valid YAML: it has a tab here; use spaces", where)
    if odd := re.search(r"(?m)^ *(?:\w+:|-)?([^\S \n])", text[: mark.index + 1]):
        name = "a tab" if odd[1] == "\t" else f"the character U+{ord(odd[1]):04X}"
        message = f"this is not valid YAML: it has {name} here; use spaces"
        return UserError(message, _end_of(text[: odd.start(1)], file))
    if "quoted scalar" in str(error.context) and "end of stream" in problem:
        problem = "this quote is never closed"
    hint = next((f"; {hint}" for words, hint in _HINTS.items() if words in problem), "")
    return UserError(f"this is not valid YAML: {problem}{hint}", where)
