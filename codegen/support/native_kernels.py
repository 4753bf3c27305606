"""Compiles kernels with Numba, and keeps their machine code on disk."""

import hashlib
import importlib
import io
import linecache
import logging
import os
import pickle
import re
import secrets
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.errors import NumbaError
from numba.core.runtime import rtsys
from numba.core.serialize import NumbaPickler
from numba.extending import get_cython_function_address

from .native_indices import NaturalIndices


class Declined(Exception):
    """A kernel leaves this call to the NumPy code, which gives the result or raises the error."""


# A driver that is handed what its kernel does not take may fail before it gets there.
_MISFITS = ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError
NO_ANSWER = (Declined, NumbaError, RuntimeError, *_MISFITS)
_OF_PYTHON: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64}


def note_refusal(error: Exception) -> None:
    """Why a call runs in NumPy. Only a kernel that does not compile is a fault."""
    logging.getLogger("vjpgen").debug("this call runs without kernels", exc_info=error)
    if isinstance(error, NumbaError):
        warnings.warn(f"a kernel does not compile, so NumPy runs it: {error}", stacklevel=3)


def linked_symbol(module: str, function: str) -> str:
    """The name by which machine code calls a function that a module of SciPy exports."""
    importlib.import_module(module)
    add_symbol(f"linked.{module}.{function}", get_cython_function_address(module, function))
    return f"linked.{module}.{function}"


def is_kind(value: Any, dtype: Any, rank: int) -> bool:
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype == dtype and value.ndim == rank
    return not rank and dtype is _OF_PYTHON.get(type(value))


def _kind(given: Any) -> str:
    is_array = type(given) is numba.types.Array
    return f"{given.dtype}[{', '.join(':' * given.ndim)}]" if is_array else str(given)


class _Pickler(NumbaPickler):
    def reducer_override(self, obj: Any) -> Any:
        """A kernel needs nothing of its module, which another process may be unable to import."""
        if not isinstance(obj, Environment):
            return super().reducer_override(obj)
        rebuild, (_, *rest) = obj.__reduce__()
        return rebuild, ("builtins", *rest)


class _MachineCode(NullCache):
    """Numba's own cache needs a source file, and loads a damaged entry as it is."""

    def __init__(self, digest: str, kinds: str) -> None:
        self._digest, self._kinds = digest, kinds

    def _path(self, signature: Any, context: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__, context.codegen().magic_tuple()
        name = hashlib.sha256(repr((self._digest, signature, versions)).encode()).hexdigest()
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return Path(os.environ.get("NUMBA_CACHE_DIR") or home, "vjpgen", name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        kinds = ", ".join(map(_kind, sig))
        if all(kinds != self._kinds.replace("real", x) for x in ("float32", "float64")):
            raise Declined(f"the kernel takes {self._kinds}, and not {kinds}")
        with suppress(OSError, RuntimeError), self._path(sig, target_context).open("rb") as file:
            checksum, code = file.read(32), file.read()
            is_own = not hasattr(os, "getuid") or os.fstat(file.fileno()).st_uid == os.getuid()
            if is_own and checksum == hashlib.sha256(Path(file.name).name.encode() + code).digest():
                for module, function in set(re.findall(rb"linked\.(scipy[\w.]+)\.(\w+)\0", code)):
                    linked_symbol(module.decode(), function.decode())
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError, RuntimeError):
            _Pickler(stream := io.BytesIO()).dump(cres._reduce())
            path, code = self._path(sig, cres.target_context), stream.getvalue()
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(path.name.encode() + code).digest() + code)
            os.replace(file.name, path)


def _source_of(function: Callable[..., Any]) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


def kernel(kinds: str) -> Callable[[Any], Any]:
    """`numba.njit`, for arguments of these kinds in any layout. It releases the GIL."""

    def declining(*args: Any) -> Any:
        raise Declined("NUMBA_DISABLE_JIT is set")

    def compiled(function: Any) -> Any:
        called = [kernel, *map(function.__globals__.get, function.__code__.co_names)]
        helpers = {_source_of(x) for x in called if isinstance(x, FunctionType)}
        sources = [_source_of(function), *sorted(helpers)]
        digest = hashlib.sha256(repr((function.__name__, sources)).encode()).hexdigest()
        # Machine code is linked by name, which must therefore tell any two kernels apart.
        function.__qualname__, function.__module__ = (
            f"{function.__name__}_{digest[:16]}",
            "builtins",
        )
        options = {"nogil": True, "error_model": "numpy", "pipeline_class": NaturalIndices}
        found: Any = numba.njit(function, **options)
        found._cache = _MachineCode(digest if all(sources) else secrets.token_hex(), kinds)
        return declining if found is function else found

    return compiled
