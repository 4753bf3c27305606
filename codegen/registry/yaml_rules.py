"""Rule files in YAML. They are data: nothing in them is ever run."""

from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode

from ..errors import Position, UserError, raise_together
from .spec import FORMAT_VERSION, Declaration, Key, validate


def read_yaml_rules(path: Path, origin: str) -> list[Declaration]:
    """The rules of one file."""
    file = str(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        documents = list(YAML(typ="safe", pure=True).load_all(text))
        trees = list(YAML(typ="safe", pure=True).compose_all(text))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = Position(file, mark.line + 1, mark.column + 1)
        raise UserError(f"this is not valid YAML: {_cause(error)}", where) from None
    except UnicodeDecodeError:
        raise UserError("this file is not UTF-8 text; save it as UTF-8", Position(file)) from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise UserError(f"this is not valid YAML: {error}", Position(file)) from None

    declarations, errors, lines = [], [], text.splitlines()
    for document, tree in zip(documents, trees, strict=True):
        if document is None:
            continue
        if not isinstance(document, dict):
            start = _locate(file, lines, tree, (), (), False)
            raise UserError("a rule file maps names to rules", start)
        for name, fields in document.items():
            locate = partial(_locate, file, lines, tree, (str(name),))
            if name == "vjpgen":
                _check_version(fields, locate((), True))
                continue
            try:
                spec = validate(str(name), fields, locate)
                declarations.append(Declaration(str(name), spec, origin, locate))
            except UserError as error:
                errors.append(error)
    raise_together(errors)
    return declarations


def _cause(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    if "'\\t'" in problem:
        return "it is indented with a tab; use spaces"
    return problem.partition(" with value ")[0]


def _check_version(version: Any, position: Position) -> None:
    if type(version) is not int or version != FORMAT_VERSION:
        raise UserError(
            f"'vjpgen' gives the format's version, and this release reads version "
            f"{FORMAT_VERSION}, not {version!r}; upgrade vjpgen or correct the number",
            position,
        )


def _locate(file: str, lines: list[str], tree: Any, rule: Key, key: Key, value: bool) -> Position:
    """The deepest part of the key's path that the file spells out."""
    key_node = node = tree
    for part in (*rule, *key):
        pairs = node.value if isinstance(node, MappingNode) else ()
        key_node, node = next((pair for pair in pairs if pair[0].value == part), (key_node, node))
    mark = (node if value else key_node).start_mark
    style = getattr(node, "style", None) if value else None
    if style in ("|", ">") and mark.line + 1 < len(lines):
        first = lines[mark.line + 1]
        return Position(file, mark.line + 2, len(first) - len(first.lstrip()) + 1)
    return Position(file, mark.line + 1, mark.column + 1 + (style in ("'", '"')))
