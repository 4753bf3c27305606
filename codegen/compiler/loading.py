"""Runs a generated file's text as a module."""

import hashlib
import linecache
from typing import Any


def load_source(source: str) -> dict[str, Any]:
    """Its globals. A traceback through it shows its lines."""
    file = f"<vjpgen {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace: dict[str, Any] = {"__name__": "vjpgen.compiled"}
    exec(compile(source, file, "exec", dont_inherit=True), namespace)  # noqa: S102
    return namespace
