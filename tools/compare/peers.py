"""PyTorch's counterpart of each op, under the op's signature.

A counterpart raises at a call that it cannot express, and that call is then not compared.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import distributions, linalg
from torch.nn import functional

from ..calls.references import library_of

Peer = Callable[..., Any]

_HOMES = {
    "numpy": (torch, linalg),
    "numpy.linalg": (linalg,),
    "numpy.fft": (torch.fft,),
    "scipy.special": (torch.special,),
}
_KEYWORDS = {"axis": "dim", "axes": "dim", "keepdims": "keepdim", "k": "diagonal"}
_KEYWORDS |= {"axis1": "dim1", "axis2": "dim2", "ddof": "correction"}


def _renamed(function: Peer, *args: Any, **keywords: Any) -> Any:
    given = {_KEYWORDS.get(x, x): y for x, y in keywords.items() if y is not None}
    if keywords.get("axes", 0) is None and function.__name__.endswith("fft2"):
        raise ValueError("to NumPy no axes means all of them, and to PyTorch the last two")
    if given.get("dim") == ():
        raise ValueError("to PyTorch no axes means all of them")
    return function(*args, **given)


def _hermitian(a: Any, lower: bool) -> Any:
    """Through this, autograd folds a symmetric gradient onto the triangle that is read."""
    triangle = a.tril(-1) if lower else a.triu(1)
    return triangle + triangle.mH + torch.diag_embed(a.diagonal(0, -2, -1).real)


def _triangle(a: Any, lower: bool) -> Any:
    return a.tril() if lower else a.triu()


def _columns(solve: Peer, b: Any) -> Any:
    return solve(b[:, None])[..., 0] if b.ndim == 1 else solve(b)


def _solve(a: Any, b: Any) -> Any:
    """With fewer axes than a, PyTorch might take b for a stack of vectors."""
    return _columns(lambda y: linalg.solve(a, y[(None,) * (a.ndim - y.ndim)]), b)


def _solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False
) -> Any:
    how = "NTC012".index(str(trans)) % 3
    flags = {"upper": lower == bool(how), "unitriangular": unit_diagonal}
    common = torch.promote_types(a.dtype, b.dtype)  # or it drops the imaginary part of b
    a, b = a.to(common), b.to(common)
    return _columns(partial(linalg.solve_triangular, [a, a.mT, a.mH][how], **flags), b)


def _cho_solve(c_and_lower: Any, b: Any) -> Any:
    c, lower = c_and_lower
    return _columns(lambda y: torch.cholesky_solve(y, _triangle(c, lower), not lower), b)


def _flat_without_axis(function: Peer) -> Peer:
    return lambda a, axis=None: function(a.flatten(), 0) if axis is None else function(a, axis)


def _over_all_without_axis(function: Peer) -> Peer:
    return lambda x, axis=None: _flat_without_axis(function)(x, axis).reshape(x.shape)


def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    picks = torch.as_tensor(indices)
    return a.flatten()[picks] if axis is None else a[(slice(None),) * (axis % a.ndim) + (picks,)]


def _setitem(a: Any, index: Any, value: Any) -> Any:
    places = torch.arange(a.numel()).reshape(a.shape)[index]
    if places.unique().numel() < places.numel():
        raise ValueError("PyTorch gives a gradient to values that are overwritten")
    changed = a.clone()
    changed[index] = value
    return changed


def _axes(a: Any, axis: Any) -> Any:
    return tuple(range(a.ndim)) if axis is None else [axis] if isinstance(axis, int) else axis


def _distance(metric: str = "euclidean") -> Any:
    return {"euclidean": 2, "cityblock": 1, "chebyshev": torch.inf}[metric]


def _pdist(x: Any, **more: Any) -> Any:
    if len(x) < 2 or not x.numel():
        raise ValueError("PyTorch's backward crashes without pairs")
    return torch.pdist(x, _distance(**more))


def _cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    if any((x.norm(dim=dim) < eps).any() for x in torch.broadcast_tensors(x1, x2)):
        raise ValueError("below eps, PyTorch's gradient is not that of its output")
    return functional.cosine_similarity(x1, x2, dim, eps)


def _batch_norm(x: Any, running_mean: Any, running_var: Any, **more: Any) -> Any:
    """PyTorch changes the statistics in place, and gives them no gradient."""
    if more.get("training"):
        raise ValueError("the statistics that we return have gradients")
    return functional.batch_norm(x, running_mean, running_var, **more), running_mean, running_var


def _cumulative(function: Peer) -> Peer:
    return lambda x, axis=None, dtype=None: function(torch.atleast_1d(x), axis or 0, dtype=dtype)


def _linspace(start: Any, stop: Any, num: int = 50) -> Any:
    """PyTorch's own takes only numbers, and gives them no gradient."""
    shares = torch.linspace(0, 1, num).reshape(-1, *[1] * max(start.ndim, stop.ndim))
    return start + shares * (stop - start)


def _lstsq(a: Any, b: Any) -> Any:
    if len(a) <= a.shape[1]:
        raise ValueError("PyTorch gives no residuals here")
    common = torch.promote_types(a.dtype, b.dtype)
    a, b = a.to(common), b.to(common)
    x = _columns(lambda y: linalg.lstsq(a, y).solution, b)
    squares = (a @ x - b).abs().square().sum(0).reshape(-1)
    return x, squares, linalg.matrix_rank(a), linalg.svdvals(a)


def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, rtol: Any = None) -> Any:
    full = _hermitian(a, True) if hermitian else a
    cutoff = rtol if rcond is None else rcond
    if (linalg.matrix_rank(full, rtol=cutoff) < linalg.matrix_rank(full)).any():
        raise ValueError("PyTorch's gradient takes the singular values that it cuts off for zeros")
    return linalg.pinv(full, rtol=cutoff)


def _polygamma(n: Any, x: Any) -> Any:
    orders = torch.as_tensor(n)
    return sum((orders == k) * torch.special.polygamma(int(k), x) for k in orders.unique()) + 0 * x


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = torch.where(torch.as_tensor(condition), choice, default)
    return default


def _irfftn(a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
    if s is not None and -1 in s:
        raise ValueError("the two read a length of -1 differently")
    return _renamed(torch.fft.irfftn, a, s=s, axes=axes, norm=norm)


def _recurrent(layer: Any, states: int) -> Peer:
    """A layer of torch.nn, on weights that are arguments."""

    def run(x: Any, *args: Any, bias_ih: Any = None, bias_hh: Any = None, **options: Any) -> Any:
        *starts, weight_ih, weight_hh = args
        biases = (
            torch.zeros(len(weight_hh)).double() if y is None else y for y in (bias_ih, bias_hh)
        )
        module = layer(x.shape[-1], weight_hh.shape[1], **options).double()
        weights = dict(zip(module.state_dict(), (weight_ih, weight_hh, *biases), strict=True))
        start = tuple(y[None] for y in starts) if states > 1 else starts[0][None]
        output, last = torch.func.functional_call(module, weights, (x, start))
        return output, *(y[0] for y in (last if states > 1 else [last]))

    return run


_BY_HAND: dict[str, Peer] = {
    "rnn": _recurrent(torch.nn.RNN, 1),
    "gru": _recurrent(torch.nn.GRU, 1),
    "lstm": _recurrent(torch.nn.LSTM, 2),
    "power": torch.pow,
    "fabs": torch.abs,
    "sign": torch.sgn,
    "conj": torch.conj_physical,
    "clip": lambda a, a_min=None, a_max=None: torch.clamp(a, a_min, a_max),
    "angle": lambda z, deg=False: torch.rad2deg(z.angle()) if deg else z.angle(),
    "where": lambda condition, x, y: torch.where(torch.as_tensor(condition), x, y),
    "max": partial(_renamed, torch.amax),
    "min": partial(_renamed, torch.amin),
    "var": lambda a, ddof=0, **more: _renamed(torch.var, a, ddof=ddof, **more),
    "std": lambda a, ddof=0, **more: _renamed(torch.std, a, ddof=ddof, **more),
    "median": lambda a, **more: _renamed(torch.quantile, a, 0.5, **more),
    "logsumexp": lambda a, axis=None, **more: _renamed(
        torch.logsumexp, a, axis=_axes(a, axis), **more
    ),
    "softmax": _over_all_without_axis(torch.softmax),
    "log_softmax": _over_all_without_axis(torch.log_softmax),
    "log_expit": functional.logsigmoid,
    "cumsum": _flat_without_axis(torch.cumsum),
    "cumprod": _flat_without_axis(torch.cumprod),
    "cumulative_sum": _cumulative(torch.cumsum),
    "cumulative_prod": _cumulative(torch.cumprod),
    "sort": lambda a, axis=-1: torch.sort(a, axis).values,
    "gradient": lambda f, **more: (
        found if len(found := _renamed(torch.gradient, f, **more)) > 1 else found[0]
    ),
    "reshape": lambda a, shape: a.reshape(shape),
    **dict.fromkeys(
        ["transpose", "permute_dims"],
        lambda a, axes=None: a.permute(tuple(range(a.ndim))[::-1] if axes is None else axes),
    ),
    "matrix_transpose": lambda x: x.mT,
    "expand_dims": lambda a, axis: a.unsqueeze(axis),
    "broadcast_arrays": torch.broadcast_tensors,
    "unstack": partial(_renamed, torch.unbind),
    "flip": lambda m, axis=None: m.flip(_axes(m, axis)),
    "roll": lambda a, shift, axis=None: a.roll(shift, () if axis is None else axis),
    "rot90": lambda m, k=1, axes=(0, 1): m.rot90(k, axes),
    "repeat": partial(_renamed, torch.repeat_interleave),
    "tile": lambda a, reps: a.tile(reps),
    **dict.fromkeys(["split", "array_split"], partial(_renamed, torch.tensor_split)),
    **dict.fromkeys(["concat", "concatenate"], lambda arrays, axis=0: torch.cat(arrays, axis)),
    "meshgrid": lambda *xi, indexing="xy": torch.meshgrid(*xi, indexing=indexing),
    "take": _take,
    "take_along_axis": lambda arr, indices, axis=-1: arr.gather(axis, indices % arr.shape[axis]),
    "getitem": operator.getitem,
    "setitem": _setitem,
    "stop_gradient": torch.detach,
    "outer": lambda a, b: torch.outer(a.flatten(), b.flatten()),
    "vdot": lambda a, b: torch.vdot(a.flatten(), b.flatten()),
    "trace": lambda a, **more: _renamed(torch.diagonal, a, **more).sum(-1),
    "tensordot": lambda a, b, axes=2: torch.tensordot(a, b, axes),
    "vecdot": lambda x1, x2, axis=-1: linalg.vecdot(x1, x2, dim=axis),
    "linalg_trace": lambda x, offset=0: linalg.diagonal(x, offset=offset).sum(-1),
    "cross": partial(_renamed, linalg.cross),
    "cholesky": lambda a, upper=False: linalg.cholesky(_hermitian(a, not upper), upper=upper),
    "scipy_cholesky": lambda a, lower=False: linalg.cholesky(_hermitian(a, lower), upper=not lower),
    "eigh": lambda a, UPLO="L": linalg.eigh(_hermitian(a, UPLO == "L")),
    "eigvalsh": lambda a, UPLO="L": linalg.eigvalsh(_hermitian(a, UPLO == "L")),
    "svd": lambda a, full_matrices=True, compute_uv=True: (
        linalg.svd(a, full_matrices) if compute_uv else linalg.svdvals(a)
    ),
    "solve": _solve,
    "solve_triangular": _solve_triangular,
    "cho_solve": _cho_solve,
    "expm": linalg.matrix_exp,
    "cdist": lambda xa, xb, **more: torch.cdist(xa, xb, _distance(**more)),
    "pdist": _pdist,
    "cosine_similarity": _cosine_similarity,
    "batch_norm": _batch_norm,
    "linspace": _linspace,
    "lstsq": _lstsq,
    "irfftn": _irfftn,
    "pinv": _pinv,
    "qr": lambda a, mode="reduced": linalg.qr(a).R if mode == "r" else linalg.qr(a, mode),
    "polygamma": _polygamma,
    "select": _select,
    "full": lambda shape, fill_value: fill_value.expand(shape),
    "full_like": lambda a, fill_value: fill_value.expand(a.shape).to(a.dtype),
    "j0": torch.special.bessel_j0,
    "j1": torch.special.bessel_j1,
    "y0": torch.special.bessel_y0,
    "y1": torch.special.bessel_y1,
    "k0": torch.special.modified_bessel_k0,
    "k1": torch.special.modified_bessel_k1,
}


def _of_distribution(name: str, method: str) -> Peer | None:
    standard: dict[str, Peer] = {
        "norm": lambda: distributions.Normal(torch.tensor(0.0), torch.tensor(1.0)),
        "beta": distributions.Beta,
        "chi2": distributions.Chi2,
        "gamma": lambda a: distributions.Gamma(a, torch.tensor(1.0)),
        "t": distributions.StudentT,
        "poisson": distributions.Poisson,
    }

    def log_density(x: Any, *shapes: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        found = standard[name](*shapes).log_prob((x - loc) / scale)
        return found - torch.as_tensor(scale).log()

    def cdf(x: Any, *shapes: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        return standard[name](*shapes).cdf((x - loc) / scale)

    def dirichlet(x: Any, alpha: Any) -> Any:
        if len(x) < len(alpha):  # SciPy fills in the last share
            x = torch.cat([x, 1 - x.sum(0, keepdim=True)])
        return distributions.Dirichlet(alpha, validate_args=False).log_prob(x.movedim(0, -1))

    def normal(mean: Any, cov: Any) -> Any:
        full = _hermitian(cov, True) if cov.ndim == 2 else cov * torch.eye(len(mean))
        return distributions.MultivariateNormal(mean, full)

    logarithms: dict[str, Peer] = {
        **dict.fromkeys(standard, log_density),
        "dirichlet": dirichlet,
        "multivariate_normal": lambda x, mean, cov, **_: normal(mean, cov).log_prob(x).squeeze(),
    }
    if method in ("logpdf", "logpmf"):
        return logarithms.get(name)
    if method in ("pdf", "pmf") and name in logarithms:
        return lambda *args, **keywords: logarithms[name](*args, **keywords).exp()
    if method == "entropy" and name == "multivariate_normal":
        return lambda mean, cov: normal(mean, cov).entropy()
    return cdf if method == "cdf" and name in ("norm", "gamma", "chi2") else None


def layer_of(name: str) -> Peer | None:
    """The function of torch.nn.functional that is the op's own reference."""
    return None if library_of(name) else getattr(functional, name, None)


def peer_of(name: str) -> Peer | None:
    library = library_of(name)
    if name in _BY_HAND or not library:
        return _BY_HAND.get(name) or layer_of(name)
    if library.home == "scipy.stats":
        return _of_distribution(*library.name.split("."))
    found = (getattr(home, library.name, None) for home in _HOMES.get(library.home, ()))
    return next((partial(_renamed, x) for x in found if callable(x)), None)
