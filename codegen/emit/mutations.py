"""How the primitives that change their first argument are spelt."""

import ast
from collections.abc import Sequence

from ..ir.graph import Apply, Atom, Const
from ..optimize.facts import Facts, Precision
from .expressions import fill, subscript


def copy_of(value: ast.expr, is_array: bool) -> ast.expr:
    return fill("_0.copy()" if is_array else "writable(_0)", value)


def _names_each_entry_once(index: Atom, facts: Facts) -> bool:
    """Whether it is made of integers and slices, and takes at least one axis."""
    if not isinstance(index, Const):
        return facts[index].precision is Precision.PYTHON
    parts = index.value if isinstance(index.value, tuple) else (index.value,)
    kinds = set(map(type, parts))
    return kinds <= {int, slice, type(None), type(...)} and not kinds.isdisjoint((int, slice))


def mutation_line(
    node: Apply, names: Sequence[str], others: Sequence[ast.expr], facts: Facts
) -> str:
    """The statement, where the first of the results' names already holds the value to change."""
    name, target = node.op.name, ast.Name(names[0])
    texts = [ast.unparse(other) for other in others]
    if name == "accumulate":
        return f"{names[0]} += {texts[0]}"
    if name == "append":
        return f"{names[0]}.append({texts[0]})"
    plain = facts.is_surely_array(node.args[0]) and _names_each_entry_once(node.args[-2:][0], facts)
    if name == "setitem" or (name == "add_at" and plain):
        place = ast.unparse(fill("_0[_1]", target, subscript(others[0])))
        return f"{place} {'=' if name == 'setitem' else '+='} {texts[1]}"
    if others and "slice(" in texts[0]:
        texts[0] = ast.unparse(fill("np.s_[_0]", subscript(others[0])))
    return f"{', '.join(names)} = {name}({', '.join([names[0], *texts])})"
