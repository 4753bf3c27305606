"""The function that an op must agree with, found by the op's name."""

import importlib
import inspect
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special
import scipy.stats
from mpmath import mp

from vjpgen.ir.graph import Block
from vjpgen.registry.rule import Rule
from vjpgen.transforms.inline import inline
from vjpgen.verify.numeric.arrays import as_array, field_of
from vjpgen.verify.numeric.machine import NumericMachine
from vjpgen.verify.numeric.points import NO_VALUE
from vjpgen.verify.symbolic.tensors import Field

from . import layers, statements
from .call import Call, leaves, mapped

# In the order in which they have a claim to a name.
_HOMES = (
    *("numpy", "numpy.linalg", "numpy.fft"),
    *("scipy.special", "scipy.linalg", "scipy.spatial.distance"),
)
_PREFIXES = {"linalg": "numpy.linalg", "scipy": "scipy.linalg", "signal": "scipy.signal"}
_PYTORCHS = {"softplus", "kl_div"}  # though SciPy has these names too
_DIGITS = 25


class NoValue(Exception):
    """The call is not one that the op takes, or its output is not finite."""


@dataclass(frozen=True)
class Library:
    """A library's function, and the module to import for it."""

    home: str
    name: str

    def __str__(self) -> str:
        return f"{self.home}.{self.name}"

    @property
    def function(self) -> Any:
        return operator.attrgetter(self.name)(importlib.import_module(self.home))

    @property
    def signature(self) -> inspect.Signature | None:
        """A distribution's methods take `*args`, which stand for its shapes, `loc` and `scale`."""
        try:
            signature = inspect.signature(self.function)
        except ValueError:
            return None
        owner = getattr(self.function, "__self__", None)
        if not isinstance(owner, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
            return signature
        names = [next(iter(signature.parameters)), *(owner.shapes or "").replace(",", "").split()]
        defaults = {**dict.fromkeys(names, signature.empty), "loc": 0}
        defaults |= {"scale": 1} if isinstance(owner, scipy.stats.rv_continuous) else {}
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(x, kind, default=y) for x, y in defaults.items()]
        return inspect.Signature(parameters)


@cache
def library_of(name: str) -> Library | None:
    """None for PyTorch's names, and for those that no library has."""
    prefix, _, rest = name.partition("_")
    distribution, _, method = name.rpartition("_")
    candidates = [] if name in _PYTORCHS else [Library(home, name) for home in _HOMES]
    candidates += [Library(_PREFIXES[prefix], rest)] if prefix in _PREFIXES else []
    candidates += [Library("scipy.stats", f"{distribution}.{method}")] if distribution else []
    return next((x for x in candidates if _exists(x)), None)


def _exists(library: Library) -> bool:
    try:
        return callable(library.function)
    except AttributeError:
        return False


@cache
def _inlined(rule: Rule) -> tuple[Block, list[Block]]:
    domain = [inline(condition.graph, definitions=True) for condition in rule.formulas.domain]
    return inline(rule.formulas.definition, definitions=True), domain


def in_many_digits(graph: Block, call: Call) -> Any:
    given = call.converted(as_array).arguments
    args = []
    for name, parameter in call.rule.signature.parameters.items():
        value = given.get(name, parameter.default)
        kind = call.rule.params[name].kind.value if name in call.rule.params else None
        if kind == "dtype" and value is not None:
            value = Field.COMPLEX if np.dtype(value).kind == "c" else Field.REAL
        elif kind == "shape" and isinstance(value, int):
            value = (value,)
        args.append(tuple(value) if isinstance(value, list) else value)
    with mp.workdps(_DIGITS):
        return NumericMachine(strict=True).run(graph, args)[0]


def in_domain(call: Call) -> bool:
    try:
        return all(np.all(in_many_digits(graph, call)) for graph in _inlined(call.rule)[1])
    except NO_VALUE:
        return False


def _defined(call: Call) -> Any:
    def rounded(x: Any) -> Any:
        return as_array(x).astype(complex if field_of(x) is Field.COMPLEX else float)

    return mapped(rounded, in_many_digits(_inlined(call.rule)[0], call))


def _whole(number: Any) -> int:
    if number % 1:
        raise ValueError(f"{number} is not whole")
    return int(number)


def _dirichlet(function: Callable[..., Any], x: Any, alpha: Any) -> Any:
    """SciPy refuses a step off the simplex, but the density is homogeneous in x."""
    total, degree = np.sum(np.asarray(x, float), 0), np.sum(alpha - 1.0)
    value = np.reshape(function(x / total, alpha), total.shape)
    return (
        value + degree * np.log(total) if function.__name__ == "logpdf" else value * total**degree
    )


def _of_library(function: Callable[..., Any], call: Call) -> Any:
    args, keywords = call.spread()
    if function is np.fill_diagonal:  # it works in place, where the op returns a copy
        filled = np.array(args[0], np.result_type(*args[:2]))
        function(filled, *args[1:], **keywords)
        return filled
    if function is scipy.linalg.cho_factor:  # it leaves the other triangle unspecified
        lower = keywords.get("lower", False)
        return (np.tril if lower else np.triu)(function(*args, **keywords)[0]), lower
    if getattr(function, "__self__", None) is scipy.stats.dirichlet:
        return _dirichlet(function, *args)
    if function is scipy.special.polygamma and call.is_complex:  # which SciPy's does not take
        return np.vectorize(lambda n, x: complex(mp.polygamma(_whole(n), x)))(*args)
    return function(*args, **keywords)


def _stated(call: Call) -> Any:
    args, keywords = call.spread()
    try:
        statement = {**vars(statements), **vars(layers)}[call.rule.name]
        inspect.signature(statement).bind(*args, **keywords)
    except (KeyError, TypeError):
        return _defined(call)
    return statement(*args, **keywords)


def expected(call: Call) -> Any:
    """The library's output, or else a statement's, or else the rule's definition in mpmath."""
    library = library_of(call.rule.name)
    try:
        with warnings.catch_warnings(action="error"):
            out = _of_library(library.function, call) if library else _stated(call)
            out = mapped(np.asarray, out)
            if all(np.isfinite(x).all() for x in leaves(out)):
                return tuple(out) if isinstance(out, list) else out
    except Exception as error:  # libraries refuse a call in many ways
        raise NoValue(repr(error)) from None
    raise NoValue("its output is not finite")
