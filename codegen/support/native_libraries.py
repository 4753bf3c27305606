"""Calls SciPy's BLAS, LAPACK and special functions from a kernel.

A matrix lies in rows, so these routines, which read columns, see its transpose.
"""

import ctypes
import importlib
import re
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from .native_kernels import Declined, linked_symbol

_SPECIAL = "scipy.special.cython_special"


@intrinsic(prefer_literal=True)
def _fortran(typing: Any, routine: Any, args: Any) -> Any:
    """Passes each argument by its address, and gives LAPACK's status."""
    if not isinstance(routine, types.StringLiteral):
        return None
    first = next(x for x in args if isinstance(x, types.Array))
    library = "blas" if routine.literal_value == "gemm" else "lapack"
    name = "sd"[first.dtype.bitwidth == 64] + routine.literal_value
    symbol = linked_symbol(f"scipy.linalg.cython_{library}", name)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        status, pointers = cgutils.alloca_once_value(builder, ir.IntType(32)(0)), []
        for kind, value in zip(args, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                pointers.append(context.make_array(kind)(context, builder, value).data)
            else:
                own = (
                    builder.trunc(value, ir.IntType(32)) if value.type == ir.IntType(64) else value
                )
                pointers.append(cgutils.alloca_once_value(builder, own))
        pointers += [status] * (library == "lapack")
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in pointers])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), pointers)
        return builder.load(status)

    return types.int32(routine, args), emit


_N = np.uint8(ord("N"))
_T = np.uint8(ord("T"))
_L = np.uint8(ord("L"))
_U = np.uint8(ord("U"))


@register_jitable
def gemm(a: Any, b: Any, out: Any, transpose_a: bool, transpose_b: bool) -> None:
    """out = a @ b"""
    (rows, columns), one, zero = out.shape, out.dtype.type(1), out.dtype.type(0)
    inner, turns = (
        a.shape[0 if transpose_a else 1],
        (_T if transpose_b else _N, _T if transpose_a else _N),
    )
    if out.size:
        _fortran(
            "gemm",
            (*turns, columns, rows, inner, one, b, b.shape[1], a, a.shape[1], zero, out, columns),
        )


@register_jitable
def gesv(a: Any, pivots: Any, b: Any) -> None:
    """Replaces each row of b by its solution, and a by its factors."""
    if not len(b) or _fortran("gesv", (len(a), len(b), a, len(a), pivots, b, len(a))):
        raise Declined


@register_jitable
def getrf(a: Any, pivots: Any) -> None:
    """Replaces a by its LU factors."""
    _fortran("getrf", (len(a), len(a), a, len(a), pivots))


@register_jitable
def potrf(a: Any, lower: bool) -> None:
    """Replaces a triangle of a by its Cholesky factor."""
    if _fortran("potrf", (_L if lower else _U, len(a), a, len(a))):
        raise Declined


@register_jitable
def trtrs(a: Any, b: Any, lower: bool, transpose: bool, unit_diagonal: bool) -> None:
    """Replaces each row of b by its solution."""
    flags = _L if lower else _U, _T if transpose else _N, _U if unit_diagonal else _N
    if not len(b) or _fortran("trtrs", (*flags, len(a), len(b), a, len(a), b, len(a))):
        raise Declined


def special_export(name: str, count: int) -> str | None:
    """What SciPy exports for a special function of this many real numbers."""
    own = getattr(importlib.import_module("scipy.special"), name).__name__
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    wanted = f"double ({'double, ' * count}int __pyx_skip_dispatch)".encode()
    exports = importlib.import_module(_SPECIAL).__pyx_capi__
    fitting = (x for x in exports if re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{own}", x))
    return next((x for x in fitting if name_of(exports[x]) == wanted), None)


def _special_in_kernels(name: Any, *args: Any) -> Any:
    if not isinstance(name, types.StringLiteral):
        return None
    symbol = linked_symbol(_SPECIAL, special_export(name.literal_value, len(args)) or "")
    signature = types.float64(*[types.float64] * len(args), types.int32)
    function, real = types.ExternalFunction(symbol, signature), args[0]
    return lambda name, *args: real(function(*args, np.int32(0)))


def _with_special(function: Any) -> Any:
    overload(function, prefer_literal=True, strict=False)(_special_in_kernels)
    return function


@_with_special
def scipy_special(name: str, *args: Any) -> Any:
    return getattr(importlib.import_module("scipy.special"), name)(*args)
