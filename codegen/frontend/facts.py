"""What is known of the values of a graph while it is being read.

Given the types of the arguments, every value gets a type as it is made. A question that those
types answer is then a constant, and the branch that it rules out is never read.
"""

import importlib
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..ir import types as lattice
from ..ir.argument_types import type_of
from ..ir.constants import is_plain
from ..ir.external import External
from ..ir.graph import Apply, Atom, Const, If, Node, Operation, Var, variables
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.types import Holds, Is, Type
from .samples import form_of_result, is_vague, type_of_form
from .sorts import Sort

_LARGEST_VALUE = 64
_SORTS = {Is.ARRAY: Sort.ARRAY, Is.LIST: Sort.LIST, Is.DICT: Sort.DICT, Is.TUPLE: Sort.TUPLE}
_CONTAINERS: dict[int, Any] = {Is.LIST: [], Is.TUPLE: (), Is.DICT: {}, Is.NONE: None}
_FLOATS = {16: "e", 32: "fF", 64: "dD", 128: "gG"}


def _dtypes(dtype: lattice.DType) -> str:
    """The codes of enough dtypes to stand for all that it may be."""
    bits: Any = next(iter(widths)) if len(widths := dtype.precision or ()) == 1 else None
    floats = _FLOATS.get(bits, "".join(_FLOATS.values()))
    if dtype.field in (frozenset(), lattice.COMPLEX):
        floats = "".join(x for x in floats if x.isupper() == bool(dtype.field))
    codes = {Holds.BOOL: "?", Holds.INT: "bhilBHIL", Holds.FLOAT: floats}
    return "".join(text for holds, text in codes.items() if dtype.holds & holds)


def _specimens(known: Type) -> list[Any]:
    if known.may_be(Is.FOREIGN | Is.OTHER | Is.SLICE | Is.RANGE):
        return []
    found = [x for kind, x in _CONTAINERS.items() if known.may_be(kind)]
    least = known.least_rank
    ranks = [least] if known.rank_is_known else [least, least + 1, least + 2, least + 3]
    for code in _dtypes(known.dtype):
        one = np.ones((), code)[()]
        found += [one.item()] * (known.may_be(Is.NUMBER) and code not in "gG")
        found += [one] * known.may_be(Is.SCALAR)
        found += [np.ones((1,) * rank, code) for rank in ranks if known.may_be(Is.ARRAY)]
    return found


class Facts:
    """Unless it `is_typed`, it knows only which values cannot have a gradient."""

    def __init__(self, is_typed: bool = False) -> None:
        self.types = Types(may_be_complex=True) if is_typed else None
        self.inert: set[Atom] = set()
        self.values: dict[Atom, Any] = {}  # the small arrays and the dtypes that are known
        self.options: dict[Atom, list[Any]] = {}  # all that a class or a dtype of run time may be
        self.flavours: dict[Atom, Any] = {}  # see `sparse_values.py`
        self._likes: dict[Any, Any] = {}  # an object of a value's very class and dtype

    def learn(self, node: Node) -> None:
        sources: Sequence[Atom] = ()
        if isinstance(node, Apply):
            sources = node.op.data(node.args) if isinstance(node.op, Primitive) else node.args
            self.types.infer([node]) if self.types else None
        elif isinstance(node, If):
            ends = node.then.results, node.orelse.results
            self.types.join(node.results, *ends) if self.types else None
            sources = (*ends[0], *ends[1])
        if isinstance(node, Apply | If) and self.inert.issuperset(variables(sources)):
            self.inert.update(node.results)

    def type_of(self, atom: Atom) -> Type:
        return self.types[atom] if self.types else lattice.ANYTHING

    def declare(self, atom: Atom, known: Type) -> None:
        """For a value that no node makes."""
        if self.types and isinstance(atom, Var) and atom not in self.types:
            self.types.declare(atom, known)

    def declare_like(self, var: Var, obj: Any, name: str = "") -> None:
        if self.types:
            self._likes[self.types.declare(var, type_of(obj, name or var.name)).value] = obj

    def narrow(self, atom: Atom, known: Type) -> None:
        """The name of a function may say what no rule of types does."""
        if self.types and isinstance(atom, Var) and self.types[atom].kind == Is.PLAIN:
            self.types.declare(atom, known)

    def note_value(self, var: Var, obj: Any) -> None:
        is_small = isinstance(obj, np.ndarray | np.generic) and obj.size <= _LARGEST_VALUE
        if self.types and (is_small or isinstance(obj, np.dtype | type)):
            self.values[var] = obj

    def specimens(self, atom: Atom) -> list[Any]:
        """An object of each class, dtype and rank that a value may have. None if that is open."""
        known = self.type_of(atom)
        return [self._likes[known.value]] if known.value in self._likes else _specimens(known)

    def sort(self, atom: Atom, sort: Sort) -> Sort:
        """The most exact one, for a value of which this one is known."""
        if not self.types or sort not in (Sort.UNKNOWN, Sort.NUMERIC):
            return sort
        known = self.types[atom]
        if known.is_integer and known.kind:
            return Sort.INTEGER
        return _SORTS.get(known.kind, Sort.NUMERIC if known.is_(Is.NUMERIC) else sort)

    def settled(
        self, op: Operation, args: Sequence[Atom], results: tuple[Atom, ...], computes: bool
    ) -> tuple[Atom, ...]:
        """A node's results, or the constant that its result is. If it `computes`, it may run."""
        if not self.types or len(results) != 1 or op.has_effect:
            return results
        (result,), known = results, self.types[results[0]]
        if known.constant and known.is_fixed:
            return (known.constant,)
        is_known = all(isinstance(x, Const) or x in self.values for x in args)
        if computes and is_known and isinstance(result, Var):
            with suppress(Exception):  # it raises again if the line runs
                found = _computed(
                    op, [x.value if isinstance(x, Const) else self.values[x] for x in args]
                )
                # NumPy's flags stay its own, since `~` and `+` mean something else for Python's.
                is_whole = isinstance(found, np.integer)
                if is_whole or (is_plain(found) and not isinstance(found, complex)):
                    return (Const(found.item() if is_whole else found),)
                self.note_value(result, found)
                self.declare_like(result, found) if result in self.values else None
        return results

    def check_of_guess(self, op: Operation, args: Sequence[Atom], result: Atom) -> External | None:
        """Give a library call's result the type that it has on samples, which this checks."""
        is_call = isinstance(op, External) and op.template.startswith(("np.", "scipy.", "_0."))
        if not (self.types and is_call and isinstance(result, Var)) or op.has_effect:
            return None
        if result in self.values or not is_vague(self.types[result]):
            return None
        given, values = [*map(self.type_of, args)], [*map(self.values.get, args)]
        if not (form := form_of_result(partial(_computed, op, action="ignore"), given, values)):
            return None
        self.types.declare(result, type_of_form(form))
        return External(template=f"require_form(_0, {form!r})", effect=True, discrete=True)


def _computed(op: Operation, given: Sequence[Any], action: Any = "error") -> Any:
    if op.known_as == "setitem":
        changed = given[0].copy()
        changed[given[1]] = given[2]
        return changed
    names: dict[str, Any] = {"np": np, **{f"_{i}": x for i, x in enumerate(given)}}
    for home, _ in getattr(op, "imports", ()):
        importlib.import_module(home)
        names[home.partition(".")[0]] = importlib.import_module(home.partition(".")[0])
    text = op.template if isinstance(op, External) else getattr(op, "syntax", "")
    with warnings.catch_warnings(action=action):
        return eval(text, names)  # it is the line that would be printed
