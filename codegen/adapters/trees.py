"""Arguments and outputs, as nests of lists, tuples and dicts."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

Path = tuple[Any, ...]


@cache
def _tuple_type(fields: tuple[str, ...]) -> Any:
    def reduce(self: Any) -> Any:
        return _named, (fields, list(self))

    plain = namedtuple("Outputs", fields, rename=True)  # type: ignore[misc]
    plain.__reduce__ = reduce  # type: ignore[method-assign]
    return plain


def _named(fields: tuple[str, ...], items: Sequence[Any]) -> Any:
    """A true named tuple, since the frameworks look inside no other subclass of tuple."""
    return _tuple_type(fields)._make(items)


def mapped(change: Callable[[Path, Any], Any], tree: Any, path: Path = ()) -> Any:
    """Lists, tuples and dicts are built anew, around what `change` makes of each other value."""
    if isinstance(tree, dict):
        return {key: mapped(change, item, (*path, key)) for key, item in tree.items()}
    if not isinstance(tree, list | tuple):
        return change(path, tree)
    items = [mapped(change, item, (*path, index)) for index, item in enumerate(tree)]
    is_named_tuple = bool(getattr(type(tree), "_fields", ()))
    if is_named_tuple and hasattr(tree, "_make"):
        return tree._make(items)
    return _named(fields, items) if (fields := getattr(tree, "_fields", ())) else type(tree)(items)


def leaves(tree: Any) -> dict[Path, Any]:
    found: dict[Path, Any] = {}
    mapped(found.__setitem__, tree)
    return found


def at(tree: Any, path: Path) -> Any:
    for key in path:
        tree = tree[key]
    return tree
