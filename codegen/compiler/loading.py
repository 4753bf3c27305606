"""Runs a generated file's text as a module."""

import hashlib
import linecache
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType
from typing import Any


@lru_cache(maxsize=256)
def _code(source: str) -> CodeType:
    file = f"<vjpgen {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    return compile(source, file, "exec", dont_inherit=True)


def load_source(source: str, constants: Mapping[str, Any]) -> dict[str, Any]:
    """Its globals, with these among them. A traceback through it shows its lines."""
    namespace: dict[str, Any] = {"__name__": "vjpgen.compiled"}
    exec(_code(source), namespace)  # noqa: S102
    namespace.update(constants)
    return namespace
