"""Binds a call of a library's function against that function's own signature."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ..errors import UserError
from .values import Known, Spread, Value

Keywords = Mapping[str, Value]
_P = inspect.Parameter

# They say how to compute, and not what.
_HINTS = ("check_finite", "optimize", "workers")
_UFUNC_OPTIONS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
# Before 2.4, NumPy gives no signature for what it writes in C. These are the positions.
_IN_C = {
    "array": "object dtype=",
    **dict.fromkeys(("asarray", "asanyarray"), "a dtype= order="),
    "ascontiguousarray": "a dtype=",
    "concatenate": "arrays axis=0 out=",
    "dot": "a b out=",
    "reduce": "array axis=0 dtype= out= keepdims=0 initial= where=1",
    "accumulate": "array axis=0 dtype= out=",
    "reduceat": "array indices axis=0 dtype= out=",
}


@dataclass(frozen=True)
class Bound:
    """What has no default, or no name, by position; and the options by their real names."""

    args: Sequence[Value]
    options: Keywords
    parameters: Mapping[str, inspect.Parameter]

    def without(self, *names: str) -> "Bound":
        return replace(self, options={k: x for k, x in self.options.items() if k not in names})

    def is_idle(self, name: str) -> bool:
        """Whether an option asks for nothing that leaving it out would not."""
        value, parameter = self.options.get(name), self.parameters.get(name)
        if value is None or not (isinstance(value, Known) and parameter):
            return value is None
        if parameter.default is vars(np)["_NoValue"]:
            return value.obj is {"where": True, "keepdims": False}.get(name)
        return isinstance(value.obj, int | str | None) and bool(value.obj == parameter.default)

    def lacking(self, modelled: Collection[str]) -> list[str]:
        """The options that matter to the result, and are not among these."""
        return [x for x in self.options if x not in (*modelled, *_HINTS) and not self.is_idle(x)]

    def options_for(self, modelled: Collection[str]) -> Keywords:
        if lacking := self.lacking(modelled):
            raise UserError(f"its argument {lacking[0]!r} is not modelled; write it without")
        return {name: value for name, value in self.options.items() if name in modelled}


def _ufunc_signature(ufunc: np.ufunc) -> inspect.Signature:
    outs = ["out", *(f"out{i + 1}" for i in range(1, ufunc.nout))]
    return inspect.Signature(
        [
            *(_P(f"x{i + 1}", _P.POSITIONAL_ONLY) for i in range(ufunc.nin)),
            *(_P(name, _P.POSITIONAL_OR_KEYWORD, default=None) for name in outs),
            *(_P(name, _P.KEYWORD_ONLY, default=x) for name, x in _UFUNC_OPTIONS.items()),
            _P("keywords", _P.VAR_KEYWORD),
        ]
    )


def real_signature(function: Any) -> inspect.Signature | None:
    if isinstance(function, np.ufunc):
        return _ufunc_signature(function)
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if name in _IN_C and (isinstance(owner, np.ufunc) or function is getattr(np, name, None)):
        words = (word.partition("=") for word in _IN_C[name].split())
        rows = [(x, (int(y) if y else None) if sign else _P.empty) for x, sign, y in words]
        parameters = [_P(x, _P.POSITIONAL_OR_KEYWORD, default=default) for x, default in rows]
        written = inspect.Signature([*parameters, _P("keywords", _P.VAR_KEYWORD)])
        return written if owner and isinstance(owner, np.ufunc) else _declared(function) or written
    return _declared(function)


_lasting_signature = cache(inspect.signature)


def _declared(function: Any) -> inspect.Signature | None:
    is_numpys = type(function) is type(np.sum)
    try:
        return (_lasting_signature if is_numpys else inspect.signature)(function)
    except (TypeError, ValueError):
        return None


def bind(function: Any, args: Sequence[Value], keywords: Keywords) -> Bound:
    """A call that does not fit, or whose arguments only run time can count, stays as it is."""
    signature = real_signature(function)
    if signature is None:
        return Bound(list(args), keywords, {})
    try:
        known = not any(isinstance(arg, Spread) for arg in args)
        given = signature.bind(*args, **keywords).arguments if known else None
    except TypeError:
        given = None
    if given is None:
        return Bound(list(args), keywords, signature.parameters)
    placed, options = list[Value](), dict[str, Value]()
    has_more = any(signature.parameters[name].kind is _P.VAR_POSITIONAL for name in given)
    for name, value in given.items():
        parameter = signature.parameters[name]
        by_place = has_more or parameter.default is _P.empty or parameter.kind is _P.POSITIONAL_ONLY
        if parameter.kind is _P.VAR_KEYWORD:
            options.update(value)
        elif parameter.kind is _P.VAR_POSITIONAL:
            placed += value
        elif by_place and parameter.kind is not _P.KEYWORD_ONLY:
            placed.append(value)
        else:
            options[name] = value
    return Bound(placed, options, signature.parameters)


def require_valid(bound: Bound) -> None:
    """Refuse what the function itself would not bind, which its model might."""
    if any(isinstance(arg, Spread) for arg in bound.args) or not bound.parameters:
        return
    try:
        inspect.Signature([*bound.parameters.values()]).bind(*bound.args, **bound.options)
    except TypeError as error:
        raise UserError(str(error)) from None
