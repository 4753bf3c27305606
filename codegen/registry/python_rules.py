"""Rule files in Python. The file is run; the decorated functions are read, not called."""

import ast
import inspect
import linecache
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from ..errors import Position, UserError
from ..syntax.source import Source
from .running import run_file
from .spec import Declaration, Key, validate

Function = TypeVar("Function", bound=Callable[..., Any])

_declared: ContextVar[list["PythonRule"]] = ContextVar("declared")


class PythonRule:
    """A rule declared with `@vjpgen.rule`. Calling it calls its definition."""

    def __init__(self, definition: Callable[..., Any], keys: dict[str, Any]) -> None:
        self.__name__ = definition.__name__
        self.__doc__ = definition.__doc__
        self._functions = {"definition": definition}
        self._keys = keys

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._functions["definition"](*args, **kwargs)

    def forward(self, function: Function) -> Function:
        """Declare how to compute the output, where that differs from the definition."""
        self._functions["forward"] = function
        return function

    def backward(self, function: Function) -> Function:
        """Declare the gradient, or a tuple of one for each input."""
        self._functions["backward"] = function
        return function

    def _declaration(self, origin: str) -> Declaration:
        sources = {key: function_source(function) for key, function in self._functions.items()}
        code = self._functions["definition"].__code__
        position = Position(code.co_filename, code.co_firstlineno)

        def locate(key: Key, value: bool) -> Position:
            source = sources.get(key[0]) if key else None
            return source.locate(source.statements[0]) if source else position

        fields = {
            "summary": " ".join(inspect.cleandoc(self.__doc__ or "").split("\n\n")[0].split()),
            **self._keys,
            **self._arguments(position),
            **{key: source.text for key, source in sources.items()},
        }
        spec = validate(self.__name__, fields, locate)
        functions: dict[Key, Source] = {(key,): source for key, source in sources.items()}
        return Declaration(self.__name__, spec, origin, locate, functions)

    def _arguments(self, position: Position) -> dict[str, Any]:
        """The keys that the definition's own signature gives."""
        inputs = self._keys["inputs"]
        inputs = [inputs] if isinstance(inputs, str) else inputs
        params = dict(self._keys.get("params", {}))
        optional: list[str] = []
        order: list[str] = []
        for name, parameter in inspect.signature(self._functions["definition"]).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise UserError(f"{self.__name__}: a rule cannot take **{name}", position)
            if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in x for x in order):
                order.append("*")
            order.append("*" + name if parameter.kind is parameter.VAR_POSITIONAL else name)
            if order[-1] not in inputs:
                default = (
                    {} if parameter.default is parameter.empty else {"default": parameter.default}
                )
                extra = params.get(name, {})
                params[name] = {**default, **extra} if isinstance(extra, Mapping) else extra
            elif parameter.default is None:
                optional.append(name)
            elif parameter.default is not parameter.empty:
                raise UserError(
                    f"{self.__name__}: the input {name} can default to None only", position
                )
        return {"params": params, "optional": optional, "signature": order}


def rule(
    *, inputs: Sequence[str] | Mapping[str, str], **keys: Any
) -> Callable[[Callable[..., Any]], PythonRule]:
    """Declare the decorated function as a rule's definition. The keys are those of YAML."""

    def declare(definition: Callable[..., Any]) -> PythonRule:
        declared = PythonRule(definition, {"inputs": inputs, **keys})
        _declared.get([]).append(declared)
        return declared

    return declare


def function_source(function: Callable[..., Any]) -> Source:
    """The body of a function, with the globals and closure that its names refer to."""
    code = function.__code__
    position = Position(code.co_filename, code.co_firstlineno)
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, function.__globals__)
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if first_line == code.co_firstlineno:
                break
    else:
        raise UserError("a formula must be a function written with `def` in a file", position)
    body = node.body[1:] if ast.get_docstring(node) and len(node.body) > 1 else node.body
    text = textwrap.dedent("".join(lines[body[0].lineno - 1 : node.end_lineno]))
    if body[0].lineno == node.lineno:
        text = "\n".join(map(ast.unparse, body))
    if isinstance(body[-1], ast.Return):
        text = "\n".join(line.removeprefix("return ") for line in text.splitlines())
    closure = inspect.getclosurevars(function).nonlocals
    return Source(
        text.strip(),
        tuple(body),
        Position(code.co_filename),
        tuple(inspect.signature(function).parameters),
        {**function.__globals__, **closure},
    )


def read_python_rules(path: Path, origin: str) -> list[Declaration]:
    """Run a file, and return the rules that it declares."""
    declared: list[PythonRule] = []
    token = _declared.set(declared)
    try:
        run_file(path, {"__name__": "vjpgen.rules", "__file__": str(path)})
    finally:
        _declared.reset(token)
    # Rules that the file only imports belong to their own file.
    own = (x for x in declared if x._functions["definition"].__code__.co_filename == str(path))
    return [found._declaration(origin) for found in own]
