"""Runs a generated file's text as a module."""

import hashlib
import linecache
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType, MappingProxyType
from typing import Any

from ..errors import CompileError
from ..targets.methods import SUMMARIES


@lru_cache(maxsize=256)
def _code(source: str) -> CodeType:
    file = f"<vjpgen {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    return compile(source, file, "exec", dont_inherit=True)


def load_source(
    source: str, constants: Mapping[str, Any], defaults: Mapping[str, Any] = MappingProxyType({})
) -> dict[str, Any]:
    """Its globals, with these among them. A traceback through it shows its lines.

    Its functions get the very objects that are the `defaults` of the user's, not their spellings.
    """
    namespace: dict[str, Any] = {"__name__": "vjpgen.compiled"}
    exec(_code(source), namespace)  # noqa: S102
    for function in (namespace[name] for name in SUMMARIES if name in namespace):
        spelt, code = function.__defaults__ or (), function.__code__
        names = code.co_varnames[code.co_argcount - len(spelt) : code.co_argcount]
        function.__defaults__ = tuple(map(defaults.get, names, spelt))
        keywords = function.__kwdefaults__ or {}
        keywords.update({name: defaults[name] for name in keywords if name in defaults})
    namespace.update(constants, **{"Refusal": CompileError} if "Refusal" in namespace else {})
    return namespace
