"""What a reviewer would strike out of a generated module."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

from vjpgen import generated
from vjpgen.registry.registry import built_in_rules


@cache
def nodes_by_module():
    paths = Path(generated.__file__).parent.glob("[a-z]*.py")
    return {x.stem: list(ast.walk(ast.parse(x.read_text(encoding="utf-8")))) for x in paths}


def is_constant(node):
    return all(x.id in ("np", "bool") for x in ast.walk(node) if isinstance(x, ast.Name))


def constant_condition(node, _):
    if isinstance(node, ast.BoolOp):
        return any(map(is_constant, node.values))
    return isinstance(node, ast.If | ast.IfExp | ast.While) and is_constant(node.test)


def numbered_temporary(node, op):
    if op in ("qr", "svd") and "shape" in getattr(node, "id", ""):
        return False  # their jvps hold more shapes at once than there are words for
    is_numbered = isinstance(node, ast.Name) and re.fullmatch(r"\w+_\d+", node.id)
    return is_numbered and not node.id.endswith(tuple(built_in_rules()[op].arguments))


def idle_step(node, _):
    match node:
        case ast.Assign([ast.Name(target)], ast.Name(source)):
            return target == source
        case ast.Call(ast.Attribute(_, "conj" | "real"), [ast.Constant()]):
            return True
        case ast.Attribute(ast.Attribute(_, "mT"), "mT"):
            return True
    return isinstance(node, ast.Pass)


@pytest.mark.parametrize("is_fault", [constant_condition, numbered_temporary, idle_step])
def test_no_module_has(is_fault):
    modules = nodes_by_module()
    assert len(modules) > 300
    assert not [(op, ast.unparse(x)) for op in modules for x in modules[op] if is_fault(x, op)]
