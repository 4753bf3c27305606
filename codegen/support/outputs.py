"""The value of an op that has several outputs."""

from typing import Any


class Outputs(tuple[Any, ...]):
    """A tuple whose items are attributes too. Unlike a named tuple made here, it pickles."""

    _fields: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"there is no output '{name}'; choose from {self._fields}")
        return self[self._fields.index(name)]

    def _make(self, items: Any) -> Any:
        return named_outputs(items, self._fields)


def named_outputs(value: Any, names: tuple[str, ...]) -> Any:
    """The value, with these names if it has an item for each."""
    if not isinstance(value, tuple | list) or len(value) != len(names):
        return value
    outputs = Outputs(value)
    outputs._fields = names
    return outputs
