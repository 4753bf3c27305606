"""A request as bytes, so that more code can be built from it in another process."""

import io
import pickle
from typing import Any

from ..ir.external import External
from ..ir.primitives import PRIMITIVES, Primitive, with_results
from ..registry.portable import from_portable, is_built_in, to_portable
from ..registry.registry import built_in_rules
from ..registry.rule import Rule


class _Writer(pickle.Pickler):
    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, Rule):
            return "rule", obj.name, None if is_built_in(obj) else to_portable(obj)
        if isinstance(obj, Primitive) and not isinstance(obj, External):
            return "primitive", obj.name, obj.results
        return None


class _Reader(pickle.Unpickler):
    def persistent_load(self, pid: Any) -> Any:
        kind, name, detail = pid
        if kind == "rule":
            return from_portable(detail, name) if detail else built_in_rules()[name]
        return with_results(name, detail) if PRIMITIVES[name].unpacks else PRIMITIVES[name]


def to_bytes(obj: Any) -> bytes:
    stream = io.BytesIO()
    _Writer(stream).dump(obj)
    return stream.getvalue()


def from_bytes(data: bytes) -> Any:
    return _Reader(io.BytesIO(data)).load()
