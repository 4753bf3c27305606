"""Reads the `examples` of a rule: the arguments of a call, as data."""

import ast
from typing import Any

import numpy as np
from numpy.random import Generator

from vjpgen.registry.rule import Rule

from .call import Call, mapped
from .values import STYLES, array

_NAMES = {"inf": np.inf, "float32": np.float32, "float64": np.float64, "complex128": np.complex128}


def example_call(rule: Rule, text: str, rng: Generator, is_complex: bool) -> Call:
    def read(node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Call(ast.Name(style), sizes) if style in STYLES:
                return array(rng, tuple(map(read, sizes)), style, is_complex)
            case ast.Call(ast.Name("array"), [entries]):
                return np.array(read(entries))
            case ast.Subscript(ast.Name("s_"), index):
                return read(index)
            case ast.Slice(start, stop, step):
                return slice(read(start), read(stop), read(step))
            case ast.List(items):
                return list(map(read, items))
            case ast.Tuple(items):
                return tuple(map(read, items))
            case ast.Name(name) if name in _NAMES:
                return _NAMES[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -read(operand)
        return ast.literal_eval(node)

    def as_input(value: Any) -> Any:
        holds_arrays = isinstance(value, list | tuple) and any(
            isinstance(item, np.ndarray) for item in value
        )
        if holds_arrays:
            return type(value)(map(as_input, value))
        return None if value is None else np.asarray(value) * np.ones(())

    node = ast.parse(f"op({text})", mode="eval").body
    assert isinstance(node, ast.Call)
    keywords = {str(keyword.arg): read(keyword.value) for keyword in node.keywords}
    given = rule.signature.bind(*map(read, node.args), **keywords).arguments
    inputs = {x: mapped(np.asarray, as_input(y)) for x, y in given.items() if x in rule.inputs}
    return Call(rule, {**given, **inputs})
