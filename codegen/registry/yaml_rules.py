"""Rule files in YAML. They are data: nothing in them is ever run."""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ..errors import Position, UserError
from ..syntax.limits import DEEPEST_YAML, LARGEST_FILE, LONGEST_NUMBER, MOST_VALUES
from ..syntax.source import Folded
from .faults import Faults
from .spec import FORMAT_VERSION, Declaration, Key, RuleSpec, validate
from .yaml_text import TOO_DEEP, documents, read_text

Pair = tuple[Node, Node]

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = ("str", "timestamp", "value", "merge", "null", "bool", "int", "float")
_YES_OR_NO = {"yes": True, "on": True, "no": False, "off": False}
_COLON = re.compile(r"\s*:")
_PROSE = ("summary", "tested")
_NAMES = ("inputs", "outputs", "optional", "signature")
# A top-level key that starts so, and holds an anchor, is there for its aliases and is no rule.
ANCHOR_HOLDERS = ("_", ".", "x-")


class _TooLarge(UserError):
    """Ends the reading of a file."""


def read_yaml_rules(path: Path, origin: str, faults: Faults) -> list[Declaration]:
    """The rules of one file that are well formed."""
    file = _File(str(path), read_text(path), faults)
    declarations = []
    for tree in documents(file.yaml, file.text, file.name):
        if not isinstance(tree, MappingNode):
            if _kind(tree) != "null":
                faults.add(UserError("a rule file maps names to rules", file.start(tree)))
            continue
        for name, pair in file.pairs(tree, ()).items():
            rule = _Rule(file, pair)
            try:
                if name == "vjpgen":
                    _check_version(rule.value(pair[1], (), 1), rule.locate((), True))
                elif not (name.startswith(ANCHOR_HOLDERS) and _has_anchor(pair[1])):
                    spec = validate(name, rule.fields(name), rule.locate)
                    declarations.append(Declaration(name, spec, origin, rule.locate))
            except UserError as error:
                if isinstance(error, _TooLarge) or name == "vjpgen":
                    raise
                faults.add(error, name)
    return declarations


def _check_version(version: Any, position: Position) -> None:
    if type(version) is not int or version != FORMAT_VERSION:
        raise UserError(
            f"'vjpgen' gives the format's version, and this release reads version "
            f"{FORMAT_VERSION}, not {version!r}; upgrade vjpgen or correct the number",
            position,
        )


def _kind(node: Node) -> str:
    return str(node.tag).removeprefix(_TAG)


def _has_anchor(node: Node) -> bool:
    if node.anchor or isinstance(node, ScalarNode):
        return bool(node.anchor)
    items = [pair[1] for pair in node.value] if isinstance(node, MappingNode) else node.value
    return any(_has_anchor(item) for item in items)


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _as_python_reads(name: str) -> str:
    """To Python the micro sign is the Greek letter, and an accent is one with its letter."""
    return unicodedata.normalize("NFKC", name) if name.isidentifier() else name


class _File:
    """What all the rules of a file share, the room for aliases among it."""

    def __init__(self, name: str, text: str, faults: Faults) -> None:
        self.name, self.text, self.faults = name, text, faults
        self.yaml = YAML(typ="safe", pure=True)
        self._values = self._characters = 0

    def start(self, node: Node) -> Position:
        return Position(self.name, node.start_mark.line + 1, node.start_mark.column + 1)

    def count(self, node: Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, ScalarNode) else 0
        if depth > DEEPEST_YAML:
            raise _TooLarge(TOO_DEEP, self.start(node))
        if self._values > MOST_VALUES or self._characters > LARGEST_FILE:
            raise _TooLarge(
                f"with its aliases expanded, this file is over the limit of {MOST_VALUES:,} "
                f"values or {LARGEST_FILE >> 20} MiB; split it, or use fewer aliases",
                self.start(node),
            )

    def pairs(self, node: Node, path: Key, depth: int = 0) -> dict[str, Pair]:
        """By key, with those that `<<` merges in. A key is text, whatever YAML would make of it."""
        own: dict[str, Pair] = {}
        merged: dict[str, Pair] = {}
        for key, value in node.value:
            self.count(key, depth)
            if _kind(key) == "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    self.count(source, depth)
                    if isinstance(source, MappingNode):
                        merged = self.pairs(source, path, depth + 1) | merged
                    else:
                        self._refuse(key, "`<<` takes a mapping, as in `<<: *anchor`")
            elif not isinstance(key, ScalarNode) or _kind(key) not in _PLAIN_TAGS:
                self._refuse(key, "a key must be plain text; quote it")
            elif (name := _as_python_reads(key.value)) in own:
                what = "it" if path else "this rule"
                first = self.start(own[name][0])
                self._refuse(key, f"duplicate key '{name}': {what} is already at {first}")
            else:
                own[name] = key, value
        return merged | own

    def _refuse(self, node: Node, message: str) -> None:
        self.faults.add(UserError(message, self.start(node)))

    def text_start(self, node: Node) -> Position:
        """Where a value's own text starts, past its anchor, its quote or the line of its `|`."""
        if not isinstance(node, ScalarNode):
            return self.start(node)
        written = self.text[node.start_mark.index : node.end_mark.index]
        opening = {"|": r".*\n?(?: *\n)* *", ">": r".*\s*", "'": "'", '"': '"'}.get(node.style, "")
        prefix = re.match(rf"(?:[&!]\S*\s+(?:#.*\s+)*)*{opening}", written)
        skipped, start = prefix[0] if prefix else "", self.start(node)
        line, column = start.line + skipped.count("\n"), start.column + len(skipped)
        if "\n" in skipped:
            column = len(skipped) - skipped.rfind("\n")
        if node.style == "|":
            return Position(
                self.name, line - len(node.value) + len(node.value.lstrip("\n")), column
            )
        if written.startswith(node.value, len(skipped)):
            return Position(self.name, line, column)
        return Folded(self.name, line, column, written=written[len(skipped) :])


class _Rule:
    """Turns one rule's nodes into plain values, and remembers where each stands."""

    def __init__(self, file: _File, pair: Pair) -> None:
        self._file = file
        self._places: dict[Key, Pair] = {(): pair}

    def locate(self, key: Key, value: bool) -> Position:
        """The deepest part of the key's path that the file spells out."""
        while key not in self._places:
            key = key[:-1]
        key_node, node = self._places[key]
        return self._file.text_start(node) if value else self._file.start(key_node)

    def fields(self, name: str) -> Any:
        node = self._places[()][1]
        if not isinstance(node, MappingNode) or _kind(node) != "map":
            return self.value(node, (), 1)
        self._refuse_cuts(node, ())
        fields, pairs, known = {}, self._file.pairs(node, (name,), 1), RuleSpec.model_fields
        for key, pair in pairs.items():
            near = [] if key in known else difflib.get_close_matches(key, known.keys() - pairs, 1)
            if near:  # read it as what was meant, to find the rule's other faults too
                message = f"{name}: unknown key '{key}'; did you mean '{near[0]}'?"
                self._file.faults.add(UserError(message, self._file.start(pair[0])))
                key = near[0]
            self._places[key,] = pair
            value = self.value(pair[1], (key,), 2)
            if value is not None or key not in known or known[key].is_required():
                fields[key] = value
        return fields

    def value(self, node: Node, path: Key, depth: int) -> Any:
        self._file.count(node, depth)
        kind = _kind(node)
        if isinstance(node, ScalarNode) and kind in _PLAIN_TAGS:
            return self._scalar(node, kind, path)
        if isinstance(node, SequenceNode) and kind == "seq":
            self._refuse_cuts(node, path)
            return list(self._items(node, path, depth + 1))
        if isinstance(node, MappingNode) and kind == "map":
            self._refuse_cuts(node, path)
            pairs = self._file.pairs(node, path or ("",), depth)
            self._places.update({(*path, key): pair for key, pair in pairs.items()})
            return {key: self.value(x, (*path, key), depth + 1) for key, (_, x) in pairs.items()}
        tag = str(node.tag).replace(_TAG, "!!")
        message = f"a rule file is plain data, and cannot hold the tag {tag}; remove it"
        raise UserError(message, self._file.start(node))

    def _items(self, node: SequenceNode, path: Key, depth: int) -> Iterator[Any]:
        for index, item in enumerate(node.value):
            self._places[*path, str(index)] = item, item
            value = self.value(item, (*path, str(index)), depth)
            if isinstance(value, str):
                self._places.setdefault((*path, value), (item, item))
            yield value

    def _scalar(self, node: ScalarNode, kind: str, path: Key) -> Any:
        text, key = node.value, path[0] if path else ""
        field = RuleSpec.model_fields.get(key)
        if field and field.annotation is bool and _is_plain(node) and text.lower() in _YES_OR_NO:
            return _YES_OR_NO[text.lower()]
        # Under `%YAML 1.1` the names y, n and on are flags.
        is_word = kind == "bool" and key != "params" and text.lower() not in ("true", "false")
        is_word = is_word and not (field and field.annotation is bool)
        if kind == "null":
            return None
        if is_word or key in _PROSE or kind not in ("bool", "int", "float"):
            if key in _NAMES:
                return re.sub(r"[^\s*|,]+", lambda word: _as_python_reads(word[0]), text)
            return text
        if len(text) > LONGEST_NUMBER:
            message = f"this number is over the limit of {LONGEST_NUMBER} digits"
            raise UserError(message, self._file.start(node))
        try:
            return getattr(self._file.yaml.constructor, f"construct_yaml_{kind}")(node)
        except (ValueError, LookupError):
            message = f"YAML cannot read '{text}' as {kind}; quote it"
            raise UserError(message, self._file.start(node)) from None

    def _refuse_cuts(self, node: MappingNode | SequenceNode, path: Key) -> None:
        """Inside {...} and [...] YAML ends a value at its first comma."""
        if not node.flow_style:
            return
        is_mapping = isinstance(node, MappingNode)
        pairs = node.value if is_mapping else [(item, item) for item in node.value]
        for (_, before), (key, _) in pairwise(pairs):
            if not (_is_plain(before) and before.value and _is_plain(key)):
                continue
            is_open = before.value.count("(") > before.value.count(")")
            # `params: {eps: 1, axis}` is a param whose default is None.
            is_name = key.value.isidentifier() and path == ("params",)
            has_value = is_mapping and _COLON.match(self._file.text, key.end_mark.index)
            if not has_value and (is_open or (is_mapping and not is_name)):
                raise UserError(
                    f"`{before.value}` is cut off at its comma; inside "
                    f"{'{...}' if is_mapping else '[...]'}, quote a formula, tuple or text "
                    "that holds a comma",
                    self._file.start(before),
                )
