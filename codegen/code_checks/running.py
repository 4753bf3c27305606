"""Runs a module's text on floats, as its user would."""

import ast
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..registry.rule import Rule
from ..support import arrays
from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.numeric.outputs import joined, parted_floats
from ..verify.symbolic.tensors import Field

OUT = "out"
GUARD = "greatest_entry"


def gradient_key(name: str) -> str:
    return f"d{name}"


@contextmanager
def quietly() -> Iterator[None]:
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def only_refuses(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise) and not node.orelse


def only_hands_over(node: ast.AST) -> bool:
    """Whether it is the branch that runs a large call in blocks, which is checked apart."""
    match node:
        case ast.If(_, [ast.Return(ast.Call(ast.Attribute(ast.Name("blocks"))))], []):
            return True
    return False


def in_precision(value: Any, dtype: np.dtype[Any]) -> Array:
    """A copy with this dtype's precision, complex if the value is."""
    return np.array(value, np.result_type(dtype, 1j) if np.iscomplexobj(value) else dtype)


def rounded_to(value: Any, dtype: np.dtype[Any]) -> Array:
    """In double precision, with no more digits than this dtype holds."""
    return in_precision(in_precision(value, dtype), np.dtype(float))


def spread(rule: Rule, call: Case) -> tuple[list[Any], dict[str, Any]]:
    """The positional and the keyword arguments of a call."""
    args, keywords, call = list[Any](), {}, rule.tupled(call) if rule.tuples else call
    for name, parameter in rule.module_signature.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            keywords[name] = call[name]
        else:
            args += call[name] if parameter.kind is parameter.VAR_POSITIONAL else [call[name]]
    return args, keywords


def with_dtypes(call: Case, dtype: np.dtype[Any]) -> Case:
    """With a real dtype for each field that stands for one."""
    fields = {name: x for name, x in call.items() if type(x) is Field}
    return call | {
        name: np.result_type(dtype, 1j if x is Field.COMPLEX else 1.0) for name, x in fields.items()
    }


def by_key(names: list[str], gradients: Any) -> dict[str, Any]:
    several = isinstance(gradients, tuple | list)
    return dict(zip(map(gradient_key, names), gradients if several else [gradients], strict=True))


class Loaded:
    """A module, which notes the arms of its branches that have not run yet."""

    def __init__(self, text: str, file: str = "<module>", watches: bool = True) -> None:
        tree = ast.parse(text)
        self.functions = {x.name: x for x in ast.parse(text).body if isinstance(x, ast.FunctionDef)}
        self._has_outputs = "_OP.cotangents(" in text
        self._tests: list[tuple[str, str]] = []
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom) and statement.level:
                home = (statement.module or "").rpartition(".")[2]
                statement.module, statement.level = f"{arrays.__package__}.{home}", 0
            elif isinstance(statement, ast.FunctionDef) and watches:
                self._watch(statement)
        self._waiting = {(i, arm) for i in range(len(self._tests)) for arm in (False, True)}
        self.namespace: dict[str, Any] = {"__taken": self._taken}
        exec(compile(ast.fix_missing_locations(tree), file, "exec"), self.namespace)  # noqa: S102

    def _watch(self, function: ast.FunctionDef) -> None:
        for node in list(ast.walk(function)):
            if isinstance(node, ast.If | ast.IfExp) and not (
                only_refuses(node) or only_hands_over(node)
            ):
                number = ast.Constant(len(self._tests))
                self._tests.append((function.name, ast.unparse(node.test)))
                node.test = ast.Call(ast.Name("__taken", ast.Load()), [number, node.test], [])

    def _taken(self, number: int, test: Any) -> bool:
        self._waiting.discard((number, bool(test)))
        return bool(test)

    def one_sided(self, function: str) -> list[str]:
        """The tests of a function that have not yet gone both ways."""
        found = (self._tests[number] for number, _ in sorted(self._waiting))
        return list(dict.fromkeys(test for name, test in found if name == function))

    @property
    def has_blocks(self) -> bool:
        return "Blocks" in self.namespace

    @contextmanager
    def in_blocks_of(self, entries: int) -> Iterator[None]:
        """Makes small arrays count as large."""
        kind = self.namespace["Blocks"]
        small = type(kind.__name__, (kind,), {"entries": entries})
        self.namespace.update(BLOCK=entries, Blocks=small)
        try:
            yield
        finally:
            self.namespace.update(BLOCK=kind.entries, Blocks=kind)

    @property
    def has_guards(self) -> bool:
        """Whether it may take a slower way for entries that samples are unlikely to have."""
        return GUARD in self.namespace

    @contextmanager
    def past_guards(self) -> Iterator[None]:
        """Makes every entry count as extreme. The arms taken count only if nothing is raised."""
        guard, waiting = self.namespace[GUARD], set(self._waiting)
        self.namespace[GUARD] = lambda _: np.inf
        try:
            yield
            waiting = self._waiting
        finally:
            self.namespace[GUARD], self._waiting = guard, waiting

    def integers(self) -> set[int]:
        nodes = (node for function in self.functions.values() for node in ast.walk(function))
        return {x.value for x in nodes if isinstance(x, ast.Constant) and type(x.value) is int}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """Several outputs, and their cotangents, are laid end to end."""
        function: Callable[..., Any] = self.namespace[name]
        if not self._has_outputs:
            return function

        def call(*args: Any, **keywords: Any) -> Any:
            if name == "backward":
                params = {key: value for key, value in keywords.items() if key != "wrt"}
                out = self.namespace["forward"](*args[1:], **params)
                return function(parted_floats(args[0], out), *args[1:], **keywords)
            value = function(*args, **keywords)
            if name == "vjp":
                return joined(value[0]), lambda g: value[1](parted_floats(g, value[0]))
            return joined(value) if name == "forward" else tuple(map(joined, value))

        return call
