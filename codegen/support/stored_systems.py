"""Sparse systems, which SciPy solves. One that is singular or does not converge is an error."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from scipy.sparse.linalg import splu

from .arrays import Array
from .stored import SparseLayout, full_layout

_SINGULAR_SYSTEM = (
    "{}: the matrix is singular, or within rounding of that, so the solution has no gradient"
)


class SparseFactors(SparseLayout):
    def __init__(
        self, name: str, layout: SparseLayout, values: Array, side: Any, **options: Any
    ) -> None:
        dtype = np.result_type(values, np.float32, *([] if side is None else [side]))
        super().__init__(matrix := layout.matrix(values.astype(dtype)))
        matrix, self._dtype = matrix.tocsc(), dtype
        matrix.eliminate_zeros()
        try:
            factors = cast(Any, splu(matrix, **options))
        except RuntimeError:
            raise np.linalg.LinAlgError(_SINGULAR_SYSTEM.format(name)) from None
        self._factors: Any = factors
        self.nbytes += factors.nnz * (dtype.itemsize + 4)
        # Rounding hides most zero pivots. But then a right side that leans along the left null
        # vector is not met, and the adjoint's solution for a random one shows that vector.
        random = np.random.default_rng(0).uniform(1, 2, self.shape[0]).astype(dtype)
        sizes = abs(matrix) @ random.real
        leaning: Array = np.asarray(self._factors.solve(random, "H"))
        probe = np.where(leaning.real < 0, -sizes, sizes).astype(dtype)
        if not np.all(np.abs(matrix @ self._factors.solve(probe) - probe) <= 0.05 * sizes):
            raise np.linalg.LinAlgError(_SINGULAR_SYSTEM.format(name))

    def solved(self, b: Array, adjoint: bool) -> Any:
        if b.dtype.kind == "c" and self._dtype.kind != "c":
            return self.solved(b.real, adjoint) + 1j * self.solved(b.imag, adjoint)
        return self._factors.solve(b.astype(self._dtype, copy=False), "NH"[adjoint])


class GivenFactors:
    """What `splu` made of a matrix without a gradient."""

    def __init__(self, factors: Any) -> None:
        if type(factors).__name__ != "SuperLU":
            raise TypeError(f"`.solve` of a {type(factors).__name__} has no gradient rule")
        self._factors = factors

    def solved(self, b: Array, adjoint: bool) -> Any:
        x = self._factors.solve(b, "NH"[adjoint])
        if np.iscomplexobj(x) and not np.iscomplexobj(b):
            raise TypeError("these factors are complex; give `.solve` a complex right side")
        return x


class SparseIteration(SparseLayout):
    """Solves for the user's right side as was asked, and for others as closely for their size."""

    def __init__(
        self,
        method: Callable[..., Any],
        layout: SparseLayout,
        values: Array,
        b: Any,
        **options: Any,
    ) -> None:
        super().__init__(matrix := layout.matrix(values.copy()))
        self._method, self._matrix, self._b, self._options = method, matrix, b.ravel(), options
        size = np.linalg.norm(b)
        rtol = max(options.get("rtol", 1e-5), options.get("atol", 0) / size if size else 0)
        self._rtol = min(rtol, 1e-5) or 1e-10

    def _column(self, b: Array, adjoint: bool) -> Array:
        matrix, options, scale = self._matrix, self._options, 1.0
        is_own = not adjoint and np.array_equal(b, self._b)
        if not is_own:
            scale = float(np.linalg.norm(b)) or 1.0
            options = options | {"x0": None, "maxiter": None, "rtol": self._rtol, "atol": 0.0}
        if adjoint:
            matrix, near = matrix.conj().T, options.get("M")
            # A preconditioner changes only the speed, and an operator may have no adjoint.
            options["M"] = near.conj().T if near is not None and hasattr(near, "conj") else near
        x, status = self._method(matrix, b / scale, **options)
        if status or not (is_own or np.linalg.norm(matrix @ x - b / scale) < 1e-3):
            where = "" if is_own else ", in its derivative,"
            name = self._method.__name__
            raise RuntimeError(f"{name}{where} did not converge, so it has no gradient")
        return np.asarray(x * scale)

    def solved(self, b: Array, adjoint: bool) -> Any:
        return np.stack([self._column(column, adjoint) for column in b.T], 1)


def sparse_solve(values: Array, b: Array, places: Any, adjoint: bool) -> Array:
    """`places` is of one of the classes above, and has these values already."""
    if type(places) is np.ndarray:
        layout, weights = full_layout(places)
        places = SparseFactors("sparse_solve", layout, values @ weights, b.real.dtype)
    x: Array = places.solved(b, adjoint)
    return x
