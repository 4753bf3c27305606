"""How the generated file names what it needs: library objects, and the function's constants."""

import ast
import base64
import builtins
import importlib
import io
import math
import os
import sys
import sysconfig
import types
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.external import Import
from .opaque import Opaque

# In the order in which they have a claim to a name.
HOMES = (
    *("numpy", "numpy.linalg", "numpy.fft", "scipy.special", "scipy.linalg"),
    *("scipy.spatial.distance", "numpy.random", "scipy.stats", "scipy.sparse", "math", "builtins"),
)
_MOST_WRITTEN_OUT = 64


@dataclass(frozen=True)
class Origin:
    """Where a library's object is found. `name` may be dotted."""

    home: str
    name: str

    def __str__(self) -> str:
        return self.name if self.home == "builtins" else f"{self.home}.{self.name}"

    @property
    def text(self) -> str:
        public = self.home in HOMES and self.home.startswith("numpy")
        return "np" + str(self).removeprefix("numpy") if public else str(self)

    @property
    def imports(self) -> tuple[Import, ...]:
        return (
            () if self.text.startswith("np.") or self.home == "builtins" else ((self.home, None),)
        )


@cache
def _public_names(home: str) -> dict[int, str]:
    members = vars(sys.modules[home]).items()
    return {id(x): name for name, x in reversed(members) if not name.startswith("_")}


def origin_of(obj: Any) -> Origin | None:
    """The public name of a function or class, if importing it gives this very object."""
    name = getattr(obj, "__name__", None)
    for home in (home for home in HOMES if home in sys.modules):
        if isinstance(name, str) and vars(sys.modules[home]).get(name) is obj:
            return Origin(home, name)
        if id(obj) in _public_names(home):
            return Origin(home, _public_names(home)[id(obj)])
    owner = getattr(obj, "__self__", None)
    if owner is not None and not isinstance(owner, types.ModuleType):
        found = origin_of(owner)
        return found and Origin(found.home, f"{found.name}.{name}")
    unnamed = "scipy.special._ufuncs" if isinstance(obj, np.ufunc) else "__main__"
    parts = (getattr(obj, "__module__", None) or unnamed).split(".")
    for home in (".".join(parts[: i + 1]).removeprefix("_") for i in range(len(parts))):
        if isinstance(name, str) and getattr(sys.modules.get(home), name, None) is obj:
            return None if home == "_main__" else Origin(home, name)
    return None


def is_installed(obj: Any) -> bool:
    """Whether it belongs to Python or to an installed package, and not to the user's own code."""
    home = (getattr(obj, "__module__", None) or "builtins").partition(".")[0]
    path = getattr(sys.modules.get(home), "__file__", None) or ""
    return home in sys.stdlib_module_names or "site-packages" in path or "dist-packages" in path


def is_installed_file(path: str) -> bool:
    is_pythons = path.startswith((sysconfig.get_path("stdlib") + os.sep, "<frozen "))
    return is_pythons or "site-packages" in path or "dist-packages" in path


def is_library(obj: Any) -> bool:
    """Whether it is a module of Python's or of an installed package, whose names stay put."""
    if not isinstance(obj, types.ModuleType):
        return False
    home, path = obj.__name__.partition(".")[0], getattr(obj, "__file__", None) or ""
    return home in (*sys.stdlib_module_names, "vjpgen") or "-packages" in path


def literal_text(obj: Any) -> str | None:
    """Source for a plain constant."""
    if isinstance(obj, float) and not math.isfinite(obj):
        return "np.nan" if math.isnan(obj) else "-" * (obj < 0) + "np.inf"
    if type(obj) is float and obj in (math.pi, math.e):
        return "np.pi" if obj == math.pi else "np.e"
    if type(obj) is complex and not np.isfinite(obj):
        return f"complex({str(obj)!r})"
    if type(obj) in (list, tuple):
        parts = [literal_text(item) for item in obj]
        text = "".join(f"{part}, " for part in parts)
        return None if None in parts else f"[{text}]" if type(obj) is list else f"({text})"
    plain = (bool, int, float, complex, str, slice, range, type(None))
    return "..." if obj is ... else repr(obj) if type(obj) in plain else None


def known_text(obj: Any) -> tuple[str, tuple[Import, ...]]:
    """Source for a constant or a library's object, with the imports that it needs."""
    if (text := literal_text(obj)) is not None:
        return text, ()
    if isinstance(obj, types.UnionType):
        parts = [*map(known_text, obj.__args__)]
        return f"({', '.join(x for x, _ in parts)})", tuple(y for _, x in parts for y in x)
    if obj is type(None):
        return "type(None)", ()
    if is_library(obj):
        return ("np", ()) if obj is np else (obj.__name__, ((obj.__name__, None),))
    if isinstance(obj, np.dtype):
        return f"np.dtype({obj.name!r})", ()
    if isinstance(obj, set | frozenset) and (text := literal_text(sorted(obj, key=repr))):
        return f"set({text})", ()
    if isinstance(obj, type) and issubclass(obj, BaseException) and not is_installed(obj):
        obj = next(base for base in obj.__mro__ if vars(builtins).get(base.__name__) is base)
    origin = origin_of(obj)
    if origin and (is_installed(obj) or origin.home in HOMES):
        return origin.text, origin.imports
    if callable(obj):
        name = getattr(obj, "__name__", "this function")
        raise UserError(f"{name} can only be called here, not passed on as a value; call it")
    raise UserError(
        f"a {type(obj).__name__} cannot be written into the generated file; pass it as an argument"
    )


def is_sparse(obj: Any) -> bool:
    return "scipy.sparse" in sys.modules and importlib.import_module("scipy.sparse").issparse(obj)


def _chunks(text: str) -> str:
    return " ".join(repr(text[i : i + 72]) for i in range(0, len(text), 72))


def constant_text(obj: Any) -> tuple[str, tuple[Import, ...]]:
    """Source that makes an equal array, NumPy scalar, sparse matrix or list."""
    if isinstance(obj, Opaque):
        if not obj.address or obj.address[0] == "__main__":
            raise UserError(f"the file must import {obj.name}; define it at the top of a module")
        return ".".join(obj.address), ((obj.address[0], None),)
    if isinstance(obj, type):  # of an aux, for which a class with the same attributes will do
        if issubclass(obj, tuple) and (names := getattr(obj, "_fields", None)):
            return f"collections.namedtuple({obj.__name__!r}, {names!r})", (("collections", None),)
        return "types.SimpleNamespace", (("types", None),)
    if is_sparse(obj):
        rows = obj.tocsr()
        parts = ", ".join(constant_text(x)[0] for x in (rows.data, rows.indices, rows.indptr))
        kind = "csr_array" if "array" in type(obj).__name__ else "csr_matrix"
        return f"scipy.sparse.{kind}(({parts}), shape={rows.shape})", (("scipy.sparse", None),)
    if type(obj) in (list, tuple, int, float):
        return known_text(obj)
    if type(obj) is not np.ndarray and not isinstance(obj, np.generic):
        raise UserError(f"a {type(obj).__name__} is no plain array; convert it with np.asarray")
    if obj.dtype.kind not in "biufcU":
        raise UserError(f"an array of dtype {obj.dtype} cannot be written into the generated file")
    written = literal_text(obj.tolist()) if 0 < obj.size <= _MOST_WRITTEN_OUT else None
    if written is None:
        stream = io.BytesIO()
        np.save(stream, obj, allow_pickle=False)
        packed = base64.b64encode(zlib.compress(stream.getvalue())).decode()
        return f"stored_array({_chunks(packed)})", ()
    written = ast.unparse(ast.parse(written))
    if isinstance(obj, np.generic):
        return f"np.{type(obj).__name__}({written})", ()
    usual = obj.dtype.name in ("float64", "bool") or obj.dtype.kind == "U"
    return f"np.array({written}{f', {obj.dtype.name!r}' * (not usual)})", ()
