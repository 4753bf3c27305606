"""Assignment to names, to several at once, and into arrays and containers."""

import ast
from collections.abc import Sequence

import numpy as np

from ..errors import UserError
from ..ir.builder import name_value
from ..ir.external import OVERLAP
from ..ir.graph import Var
from . import operators
from .attributes import get_attribute, set_attribute
from .builtin_calls import make_slice
from .expressions import Evaluator
from .externals import discrete
from .links import caught_up, links_of
from .rewrites import arrays
from .sharing import Trait
from .sorts import NUMBERS, Sort
from .subscripts import get_item, is_basic, set_item, unpack
from .values import NONE, Cell, Held, Instance, Known, Value

# Each container on the way to an item, with the index into it.
Path = list[tuple[Value, Value]]


class Assigner(Evaluator):
    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self.bind(name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for inner, item in zip(targets, self._unpacked(targets, value), strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, item)
            case ast.Subscript(value=ast.Attribute(value=owner, attr="flat"), slice=index):
                self.context.call(arrays.set_flat, self.value(owner), self.value(index), value)
            case ast.Subscript():
                self._store(self._path(target), value)
            case ast.Attribute(value=ast.Attribute(attr="flags"), attr="writeable"):
                pass  # it only guards against a change, and those are followed
            case ast.Attribute(value=owner, attr=name):
                set_attribute(self.context, self.value(owner), name, value)
            case _:
                raise UserError(
                    f"`{ast.unparse(target)}` cannot be assigned; use a variable, and return it"
                )

    def bind(self, name: str, value: Value) -> None:
        context = self.context
        content = context.state.get(value) if isinstance(value, Cell) else None
        if isinstance(content, Held) and isinstance(atom := content.atom, Var) and name != "_":
            # What a helper returns is better known by its caller's name for it.
            named_at = context.findings.named_at
            if self.scope.text.is_users and named_at.get(atom, 0) > context.calls:
                atom.name = ""
            if self.scope.text.is_users and not (atom.name and atom.pinned):
                named_at[atom] = context.calls
            name_value(atom, name, self.scope.text.is_users)
        elif isinstance(value, Cell) and not value.name and self.scope.text.is_users:
            value.name = name
        self.scope.write(context, name, value)

    def _unpacked(self, targets: Sequence[ast.expr], value: Value) -> Sequence[Value]:
        context = self.context
        star = next((i for i, x in enumerate(targets) if isinstance(x, ast.Starred)), None)
        if star is None:
            return unpack(context, value, len(targets))
        items, after = context.call(list, value), len(targets) - star - 1
        middle = make_slice(context, [Known(star), Known(-after or None), NONE])
        places = [*map(Known, range(star)), middle, *map(Known, range(-after, 0))]
        return [get_item(context, items, place) for place in places]

    def _path(self, target: ast.Subscript) -> Path:
        if not isinstance(target.value, ast.Subscript):
            return [(self.lagging(target.value), self.value(target.slice))]
        path = self._path(target.value)
        inner = get_item(self.context, *path[-1])
        self._refuse_repeats(path, inner)
        return [*path, (inner, self.value(target.slice))]

    def _holds_objects(self, container: Value, index: Value) -> bool:
        """Whether the item is an object that is followed by itself."""
        content = self.context.state.get(container) if isinstance(container, Cell) else None
        is_object = isinstance(container, Instance)
        return is_object or (not isinstance(content, Held) and bool(self.context.plain(index)))

    def _notes_change(self, container: Value) -> bool:
        """Whether a change to the item reaches each place that holds it, by its identity."""
        links = links_of(self.context, container)
        if not (links and isinstance(container, Cell) and links.layout.is_of_arrays):
            return False
        return bool(links.latest or links.changed or container.region.items.has(Trait.REPEATED))

    def _spared(self, path: Path) -> list[Cell]:
        """The containers that see a change by getting their item back."""
        return [x for x, _ in path if isinstance(x, Cell) and not self._notes_change(x)]

    def _store(self, path: Path, value: Value, spared: Sequence[Cell] = ()) -> None:
        """Assign the item, then put each changed container back into the one that it came from."""
        context, cells = self.context, [*self._spared(path), *spared]
        for depth in reversed(range(len(path))):
            container, index = path[depth]
            if depth < len(path) - 1:
                if self._holds_objects(container, index):
                    return
                is_container = context.sort(container) in (Sort.LIST, Sort.DICT)
                if not (is_container or is_basic(context, index)):
                    context.findings.asks_types = True
                    raise UserError(
                        "this may assign into a copy; write one subscript, as in a[i, j]"
                    )
            set_item(context, container, index, value, cells)
            value = container

    def _refuse_repeats(self, path: Path, item: Value) -> None:
        context = self.context
        outer = next((x for x, index in path if not self._holds_objects(x, index)), None)
        if not (outer and isinstance(item, Cell) and item.region.has(Trait.REPEATED)):
            return
        if context.sort(outer) in NUMBERS or (outer is path[-1][0] and self._notes_change(outer)):
            return
        parts = caught_up(context, outer), item
        shared = discrete(context, "is_held_twice({}, {})", *parts, sort=Sort.SCALAR, noun=OVERLAP)
        message = (
            "this item shares memory with another of its container; store a .copy() of each, or "
            "build the list with a comprehension"
        )
        context.refuse_if(context.hold(shared), "Refusal", context.located(message))

    def update(self, node: ast.AugAssign) -> None:
        context, target = self.context, node.target
        match target:
            case ast.Name(id=name):
                old = self.scope.read(context, name)
                self.bind(name, operators.in_place(context, node.op, old, self.value(node.value)))
            case ast.Subscript(value=ast.Attribute(value=owner, attr="flat"), slice=where):
                array, index = self.value(owner), self.value(where)
                old = get_item(context, context.call(np.ravel, array), index)
                new = operators.updated(context, node.op, old, self.value(node.value))
                context.call(arrays.set_flat, array, index, new)
            case ast.Subscript():
                self._update_item(self._path(target), node)
            case ast.Attribute(value=inner, attr=name):
                old = get_attribute(context, obj := self.value(inner), name)
                new = operators.in_place(context, node.op, old, self.value(node.value))
                set_attribute(context, obj, name, new)

    def _update_item(self, path: Path, node: ast.AugAssign) -> None:
        context, (container, index) = self.context, path[-1]
        old, other = get_item(context, container, index), self.value(node.value)
        if self._holds_objects(container, index):
            return self._store(path, operators.in_place(context, node.op, old, other))
        if context.sort(container) in NUMBERS or not isinstance(old, Cell):
            new = operators.updated(context, node.op, old, other)
        else:  # a list's item is changed itself, which its other names see
            self._refuse_repeats(path, old)
            new = operators.in_place(context, node.op, old, other, self._spared(path))
        return self._store(path, new, [x for x in (old, new) if isinstance(x, Cell)])
