"""The type of a piece of Python that a compiled function holds, by that of its primitives."""

from __future__ import annotations

import ast
import builtins
import importlib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from . import type_rules as rules
from . import types
from .container_types import each_item, item_at
from .external import External
from .graph import Const, Operation
from .helper_types import HELPER_TYPES
from .primitives import PRIMITIVES, Kind, Primitive
from .primitives.record import weakly
from .shapes import NO_AXES, Shape, of_rank
from .types import Holds, Is, Type

if TYPE_CHECKING:
    from .inference import Types

_MAKES_FOREIGN = re.compile(r"\b(ma|matlib|rec|bmat|matrix|asmatrix|recarray|sparse)\b")
_PYTHON_KINDS: dict[type, int] = {
    np.ndarray: Is.ARRAY,
    list: Is.LIST,
    tuple: Is.TUPLE,
    dict: Is.DICT,
    type(None): Is.NONE,
}
_ATTRIBUTES = {"T": "transpose", "mT": "matrix_transpose"}
_NOT_FOUND = object()


@lru_cache(maxsize=4096)
def parsed(template: str) -> ast.expr:
    return ast.parse(template.removeprefix("raise ") or "None", mode="eval").body


def operator_of(node: ast.expr) -> type[ast.AST] | None:
    if isinstance(node, ast.Compare):
        return type(node.ops[0])
    return type(node.op) if isinstance(node, ast.BinOp | ast.UnaryOp) else None


@cache
def operators() -> dict[type[ast.AST] | None, Primitive]:
    """The primitive that each of Python's operators is on numbers."""
    spelt = (x for x in PRIMITIVES.values() if x.syntax and x.home == "numpy")
    return {kind: x for x in spelt if (kind := operator_of(parsed(x.syntax)))}


@cache
def _numpys() -> dict[Any, Primitive]:
    own = (x for x in PRIMITIVES.values() if x.home.startswith(("numpy", "builtins")))
    return {x.implementation(): x for x in own}


def library_object(node: ast.expr, op: External) -> Any:
    """What a dotted name stands for, if it starts at a library."""
    if isinstance(node, ast.Attribute):
        return getattr(library_object(node.value, op), node.attr, _NOT_FOUND)
    if not isinstance(node, ast.Name) or node.id[0] == "_":
        return _NOT_FOUND
    if any(home.partition(".")[0] == node.id for home, _ in op.imports):
        return importlib.import_module(node.id)
    return np if node.id == "np" else getattr(builtins, node.id, _NOT_FOUND)


def may_make_foreign(op: Operation) -> bool:
    """Whether its result may have operators of its own, even where its arguments have none."""
    if not isinstance(op, External):
        return False
    reads_attribute = op.template.startswith("_0.") and "(" not in op.template and not op.discrete
    return bool(
        op.is_foreign or op.makes_sparse or reads_attribute or _MAKES_FOREIGN.search(op.template)
    )


class PythonTyper:
    def __init__(self, known: Types, op: External, args: Sequence[Type]) -> None:
        self._types, self._op, self._args = known, op, args
        makes_foreign = may_make_foreign(op) and not isinstance(
            parsed(op.template), ast.BinOp | ast.Attribute
        )
        self._is_plain = not (makes_foreign or any(map(types.may_hold_foreign, args)))
        self._unknown = types.UNKNOWN if self._is_plain else types.ANYTHING

    def result(self) -> Type:
        op, args = self._op, self._args
        if op.gives:
            return op.gives(args)
        if op.is_statement or not (op.template or op.meaning):
            return types.UNKNOWN
        try:
            found = self._value(parsed(op.template)) if op.template else types.UNKNOWN
        except (ArithmeticError, LookupError, TypeError, ValueError):
            found = self._unknown
        is_numeric = all(x.is_(Is.NUMERIC | Is.NONE) or x.is_python for x in args)
        if (
            found is self._unknown
            and op.meaning
            and self._is_plain
            and (is_numeric or not op.template)
        ):
            results = self._types.of_block(op.meaning, args)
            found = results[0] if op.results == 1 else Type(Is.TUPLE, items=tuple(results))
            # A library may give a scalar or an array of no axes, and a view or a copy.
            kind = found.kind | Is.ARRAY * (found.kind == Is.SCALAR and not op.fresh)
            is_pythons = op.template.startswith(("math.", "cmath.")) or (
                not op.template.startswith(("np.", "scipy."))
                and any(x.may_be(Is.NUMBER | Is.CONTAINER) for x in args)
            )
            found = found._replace(
                value=None, kind=kind | Is.NUMBER * (is_pythons and found.may_be(Is.SCALAR))
            )
        if found == types.UNKNOWN and op.gives_array:
            return Type(Is.NUMPY)
        return found

    def _primitive(self, op: Primitive, *args: Type, **keywords: Type) -> Type:
        bound = op.signature.bind(*args, **keywords).arguments
        given = [
            Type(Is.TUPLE, items=bound.get(name, ()))
            if parameter.kind is parameter.VAR_POSITIONAL
            else bound.get(name) or types.of_constant(Const(parameter.default))
            for name, parameter in op.signature.parameters.items()
        ]
        return self._types.of_call(op, given)[0]

    def _value(self, node: ast.expr) -> Type:
        match node:
            case ast.Name(name) if name[0] == "_" and name[1:].isdigit():
                return self._args[int(name[1:])]
            case ast.Constant(value):
                return types.of_constant(Const(value))
            case ast.Tuple(items) | ast.List(items):
                if any(isinstance(x, ast.Starred) for x in items):
                    return self._unknown
                name = "pack" if isinstance(node, ast.Tuple) else "pack_list"
                return self._types.of_call(PRIMITIVES[name], [*map(self._value, items)])[0]
            case ast.Compare(left, [ast.Is() | ast.In() as test], [right]):
                is_none = isinstance(test, ast.Is) and self._value(right).is_(Is.NONE)
                return (
                    self._primitive(PRIMITIVES["is_none"], self._value(left))
                    if is_none
                    else types.FLAG
                )
            case ast.BinOp(left, _, right) | ast.Compare(left, [_], [right]):
                return self._operator(node, self._value(left), self._value(right))
            case ast.UnaryOp(_, operand):
                return self._operator(node, self._value(operand))
            case ast.BoolOp(logic, [left, right]):
                first, second = self._value(left), self._value(right)
                if not first.constant:
                    return types.either(first, second)
                return first if bool(first.constant.value) == isinstance(logic, ast.Or) else second
            case ast.Subscript(container, index) if (
                library_object(container, self._op) is _NOT_FOUND
            ):
                return item_at(self._value(container), self._value(index))
            case ast.IfExp(test, then, orelse):
                known = self._value(test).constant
                arms = [then, orelse] if known is None else [then if known.value else orelse]
                return (
                    types.either(self._value(arms[0]), self._value(arms[-1]))
                    if known is None
                    else self._value(arms[0])
                )
            case ast.JoinedStr():
                return types.OTHER
            case ast.Call():
                return self._call(node)
            case ast.Name() | ast.Attribute() if (
                found := library_object(node, self._op)
            ) is not _NOT_FOUND:
                return self._of_object(found)
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner), name)
        return self._unknown

    def _of_object(self, found: Any) -> Type:
        if type(found) is float:
            return types.of_constant(Const(found))
        if found in (float, int, bool, complex) or found in np.sctypeDict.values():
            return types.OTHER._replace(subject=Type(Is.ARRAY, types.dtype_of(np.dtype(found))))
        return types.OTHER

    def _operator(self, node: ast.expr, *args: Type) -> Type:
        op, sequences = operators().get(operator_of(node)), Is.CONTAINER | Is.OTHER | Is.NONE
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._primitive(PRIMITIVES["not"], *args)
        if self._op.makes_sparse and not any(x.is_(Is.NUMPY) for x in args):
            return types.ANYTHING
        foreign = [x.may_be(Is.FOREIGN) for x in args]
        if any(foreign) and not (
            op and op.takes_sparse and not all(foreign) and self._is_sparse(args)
        ):
            return types.ANYTHING
        # Lists and strings have `+`, `*`, `%` and comparisons of their own, but not by an array.
        has_own = (
            op is None or op.name in ("add", "multiply", "remainder") or op.kind is Kind.PREDICATE
        )
        if (
            has_own
            and any(x.may_be(sequences) for x in args)
            and not any(x.is_(Is.ARRAY) for x in args)
        ):
            adds_number = op and op.name == "add" and any(x.is_(Is.NUMERIC) for x in args)
            scales = (
                op
                and op.name == "multiply"
                and any(x.is_(Is.NUMERIC) and x.dtype.holds == Holds.FLOAT for x in args)
            )
            if not (adds_number or scales):
                return self._unknown
        return self._primitive(op or PRIMITIVES["floor_divide"], *args)

    @staticmethod
    def _is_sparse(args: Sequence[Type]) -> bool:
        """Whether what is foreign is only sparse, so that its product with an array is one."""
        return all(x.keys == types.SPARSE for x in args if x.may_be(Is.FOREIGN))

    def _attribute(self, owner: Type, name: str) -> Type:
        op = PRIMITIVES.get(_ATTRIBUTES.get(name, name))
        if op and op.measures:
            return self._primitive(op, owner)
        if op and (op.kind is Kind.PART or op.rearranges):
            return (
                self._primitive(op, owner)
                if not owner.may_be(Is.FOREIGN)
                else Type(owner.kind, keys=owner.keys)
            )
        if owner.is_(Is.TUPLE) and owner.items and name in (owner.keys or ()):
            return owner.items[(owner.keys or ()).index(name)]
        return types.UNKNOWN if owner.is_(Is.NUMPY) or name == "values" else types.ANYTHING

    def _call(self, node: ast.Call) -> Type:
        if any(isinstance(x, ast.Starred) for x in node.args) or not all(
            x.arg for x in node.keywords
        ):
            return self._unknown
        function = library_object(node.func, self._op)
        if function is isinstance:
            return self._is_instance(self._value(node.args[0]), node.args[1])
        args = [*map(self._value, node.args)]
        keywords = {x.arg or "": self._value(x.value) for x in node.keywords}
        if function in (max, min) and args[1:] and all(x.is_(Is.NUMERIC) for x in args):
            return self._unknown if keywords else types.common(args)._replace(value=None)
        if function is _NOT_FOUND and (rule := HELPER_TYPES.get(getattr(node.func, "id", ""))):
            return rule(*args, **keywords)
        if function is _NOT_FOUND and isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value), node.func.attr
            if name == "items" and owner.is_(Is.DICT):
                return _iterator(types.SETTING, types.common(owner.inner))
            if name in ("to_numpy", "toarray"):
                return Type(Is.ARRAY)
            if not owner.is_(Is.NUMPY) or name in ("reshape", "transpose"):
                return self._unknown
            function, args = getattr(np, name, None), [owner, *args]
        return self._function(function, args, keywords)

    def _function(self, function: Any, args: list[Type], keywords: dict[str, Type]) -> Type:
        op = weakly(PRIMITIVES["abs"]) if function is abs else _numpys().get(function)
        if function in (enumerate, zip):
            items = [*map(each_item, args)]
            return _iterator(*items) if function is zip else _iterator(types.INTEGER, items[0])
        if function is getattr and len(args) == 3 and args[1].value == Const("ndim"):
            is_array = args[0].is_(Is.NUMPY) or args[0].rank == 0
            return self._primitive(PRIMITIVES["ndim"], args[0]) if is_array else types.INTEGER
        if function in (np.float64, np.float32) and len(args) == 1:
            return types.numeric(types.dtype_of(np.dtype(function)), rules.as_array(args[0]).shape)
        if function in (int, float, bool):
            whole = args[0].constant if len(args) == 1 and args[0].is_python else None
            if whole and isinstance(whole.value, int):
                return types.of_constant(Const(function(whole.value)))
            return types.of_python(function)
        if function in (np.array, np.asarray, np.astype, np.ascontiguousarray):
            found, dtype = rules.as_array(args[0]), keywords.get("dtype") or [*args[1:], None][0]
            exact = keywords.keys() <= {"dtype", "copy"} and function is not np.ascontiguousarray
            found = (
                found._replace(dtype=rules.dtype_given(dtype))
                if dtype and not dtype.is_(Is.NONE)
                else found
            )
            is_ready = args[0].is_(Is.ARRAY) and (
                not dtype or args[0].has_dtype_of(Type(dtype=found.dtype))
            )
            if function is np.asarray and exact and is_ready and "copy" not in keywords:
                return args[0]
            return (
                found._replace(
                    kind=Is.NUMPY if function is np.astype and not found.least_rank else Is.ARRAY
                )
                if exact
                else Type(Is.ARRAY)
            )
        if op and op.kind is Kind.STATIC and (op.measures or op.name == "len"):
            return self._primitive(op, *args, **keywords)
        if not self._is_plain:
            return self._unknown
        if function in (np.zeros, np.ones, np.empty):
            return self._primitive(
                PRIMITIVES["zeros"],
                *args,
                **{"dtype": types.of_constant(Const(None))} | keywords
                if len(args) < 2
                else keywords,
            )
        if function in (np.empty_like, np.identity):
            op = PRIMITIVES["eye" if function is np.identity else "zeros_like"]
        if function in (np.argmax, np.argmin, np.any, np.all, np.count_nonzero) and len(args) < 3:
            shape = self._primitive(PRIMITIVES["max"], *args, **keywords).shape
            return types.numeric(
                types.BOOLEAN if function in (np.any, np.all) else types.INDICES, shape
            )
        if function in (np.arange, np.flatnonzero, np.linspace) and not keywords:
            return _vector(function, args)
        by_entry = op and op.kind in (Kind.ELEMENTWISE, Kind.PREDICATE)
        if (
            op
            and (by_entry or not self._op.meaning or self._op.discrete)
            and len(args) <= max(2, len(op.places) * bool(by_entry))
        ):
            return self._primitive(op, *args, **keywords)
        return self._unknown

    def _is_instance(self, given: Type, node: ast.expr) -> Type:
        named = [library_object(x, self._op) for x in _alternatives(node)]
        if not all(x in _PYTHON_KINDS for x in named) or given.may_be(Is.FOREIGN):
            return types.FLAG
        kinds = sum({_PYTHON_KINDS[x] for x in named})
        return rules.of_flag(True if given.is_(kinds) else None if given.may_be(kinds) else False)


def _alternatives(node: ast.expr) -> list[ast.expr]:
    parts = (
        node.elts
        if isinstance(node, ast.Tuple)
        else [node.left, node.right]
        if isinstance(node, ast.BinOp)
        else None
    )
    return [node] if parts is None else [y for x in parts for y in _alternatives(x)]


def _iterator(*parts: Type) -> Type:
    return Type(Is.LIST, item=types.lasting(Type(Is.TUPLE, items=parts)))


def _vector(function: Any, args: Sequence[Type]) -> Type:
    if function is np.flatnonzero:
        return Type(Is.ARRAY, types.INDICES, of_rank(1))
    if not all(x.is_(Is.NUMERIC) and x.shape == NO_AXES for x in args):
        return Type(Is.ARRAY)
    counts = function is np.arange and all(x.is_(Is.NUMBER) and x.is_integer for x in args)
    size = rules.size_given(args[0], trusting=False) if counts and len(args) == 1 else None
    exact = function is np.linspace and all(x.is_(Is.NUMBER) and x.is_real for x in args)
    return Type(
        Is.ARRAY,
        types.INDICES if counts else types.FLOAT64 if exact else types.DType(),
        Shape((size,)),
    )
