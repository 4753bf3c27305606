"""Follows eigenvectors through products, to the values that no choice of them can change.

An array is covariant if one of its axes runs over the eigenvectors, and turns as they turn. It
stays so when that axis is scaled by a function of the eigenvalues. Summing it against another such
axis closes the product. Ranks are known only at run time, so each step notes what it assumes.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, applications, reads, regions
from .decompositions import Call, Decomposition, call_of
from .definitions import works_entrywise

# Python with {} for each value.
Assumption = tuple[str, tuple[Atom, ...]]


@dataclass(frozen=True)
class Covariant:
    axis: int  # -1 or -2; a vector's only axis is both
    conjugated: bool
    may_be_vector: bool = False
    assumes: tuple[Assumption, ...] = ()
    is_scaled: bool = False

    def assuming(self, text: str, *values: Atom) -> "Covariant":
        return replace(self, assumes=(*self.assumes, (text, values)))


@dataclass(frozen=True)
class Scaling:
    """A node that multiplies, or divides, the covariant x by a function of the eigenvalues."""

    x: Atom
    form: Covariant
    factor: Atom
    divides: bool = False
    among_others: bool = False  # as one operand of several


def _keeps_order(call: Call, moved: Collection[Atom]) -> bool:
    """Whether it only adds axes, or overwrites entries with something else."""
    if call.name in ("setitem", "replaced"):
        return call.args[2] not in moved
    if call.name == "getitem" and isinstance(call.args[1], Const):
        index = call.args[1].value
        return all(
            x in (None, ..., slice(None)) for x in (index if type(index) is tuple else [index])
        )
    return call.name in ("reshape", "expand_dims", "writable")


def _labels(term: str) -> str:
    return term.replace("...", ".")


class Covariance:
    """What each value after an `eigh` is to its results."""

    def __init__(self, found: Decomposition) -> None:
        self.values, self.vectors = found.values, found.vectors
        self.functions: dict[Atom, Node | None] = dict.fromkeys(found.values)
        self.forms: dict[Atom, Covariant] = dict.fromkeys(found.vectors, Covariant(-1, False))
        self.scalings: dict[Node, Scaling] = {}
        self.closed: dict[Node, tuple[Assumption, ...]] = {}
        self.steps: list[Node] = []
        self.w, self.v = Var("w"), Var("v")  # they stand for any of those
        self._diagonals: dict[Atom, Atom] = {}
        self._read(found.later)

    def is_matrix(self, x: Atom) -> bool:
        """Whether a value has two axes or more, whatever the ranks of the others."""
        return x in self.forms and not self.forms[x].may_be_vector

    def _read(self, region: Block) -> None:
        for node in region.nodes:
            if self._is_function(node):
                self.functions.update(dict.fromkeys(node.results, node))
                self.steps.append(node)
            elif isinstance(node, Apply):
                self._step(node)
            else:
                for inner in regions(node):
                    self._read(inner)

    def _is_function(self, node: Node) -> bool:
        """Whether each entry of its results comes from one eigenvalue, in their order."""
        read = {*reads([node])}
        if read.isdisjoint(self.functions) or not read.isdisjoint(self.forms):
            return False
        block = Block((), (node,), ())
        moved = descendants(block, read & self.functions.keys(), lambda x: x.args)
        return not any(x.op.has_effect for x in applications(block)) and all(
            works_entrywise(x) or _keeps_order(call_of(x), moved)
            for x in applications(block)
            if not moved.isdisjoint(x.args)
        )

    def _step(self, node: Apply) -> None:
        if not any(x in self.forms or x in self.functions for x in node.args):
            return
        call = call_of(node)
        if call.name == "diag" and call.args[0] in self.functions and call.args[1] == Const(0):
            self._diagonals[node.results[0]] = call.args[0]
            self.steps.append(node)
        is_one_step = all(x in node.args or isinstance(x, Const) for x in call.args)
        if is_one_step and (form := self._form(node, call)):
            self.forms[node.results[0]] = form
            self.steps.append(node)

    def _form(self, node: Apply, call: Call) -> Covariant | None:
        match call.name, call.args:
            case "matmul", [x, y]:
                return self._product(node, x, y)
            case "dot", [x, y]:
                return self._product(node, x, y, ("0 < np.ndim({}) < 3 > np.ndim({}) > 0", (x, y)))
            case "multiply", [x, y]:
                return self._scaled(node, x, y) or self._scaled(node, y, x)
            case "divide", [x, y]:
                return self._scaled(node, x, y, divides=True)
            case "einsum", [Const(str(equation)), *operands, _]:
                return self._einsum(node, equation, operands)
            case "add" | "subtract", [x, y] if x in self.forms and y in self.forms:
                first, second = self.forms[x], self.forms[y]
                if (first.axis, first.conjugated) == (second.axis, second.conjugated):
                    return _merged(first, second).assuming("{}.ndim == {}.ndim", x, y)
            case name, [x, *options] if x in self.forms:
                return _moved(self.forms[x], x, name, options)
        return None

    def _scaled(self, node: Apply, x: Atom, by: Atom, divides: bool = False) -> Covariant | None:
        if x not in self.forms or by in self.forms:
            return None
        form = self.forms[x]
        if by not in self.functions:
            return form.assuming("np.ndim({}) == 0", by)
        self.scalings[node] = Scaling(x, form, by, divides)
        text = f"scales_vectors({{}}, {{}}, {{}}, {form.axis})"
        return replace(form, is_scaled=True).assuming(text, by, self.w, x)

    def _along(self, x: Atom, axis: int) -> Covariant | None:
        """The form of x, if that may be its covariant axis."""
        form = self.forms.get(x)
        if not form or form.axis == axis:
            return form
        return form.assuming("{}.ndim == 1", x) if form.may_be_vector else None

    def _product(self, node: Apply, x: Atom, y: Atom, *assumes: Assumption) -> Covariant | None:
        left, right = self._along(x, -1), self._along(y, -2)
        if left and right:
            self._close(node, left, right, *assumes)
            return None
        for own, form, other in ((x, left, y), (y, right, x)):
            if form and (factor := self._diagonals.get(other)):
                self.scalings[node] = Scaling(own, form, factor)
                form = replace(form, is_scaled=True, assumes=form.assumes + assumes)
                return form.assuming("np.ndim({}) == {}.ndim == 1", factor, self.w)
        for own, axis, other in ((x, -2, y), (y, -1, x)):
            if (form := self.forms.get(own)) and form.axis == axis and other not in self.forms:
                form = replace(form, may_be_vector=True, assumes=form.assumes + assumes)
                return form.assuming("{}.ndim == 2 or {}.ndim > 2 <= np.ndim({})", own, own, other)
        return None

    def _close(self, node: Apply, left: Covariant, right: Covariant, *more: Assumption) -> None:
        both = _merged(left, right)
        if left.conjugated == right.conjugated:
            both = both.assuming("np.isrealobj({})", self.v)
        if both.is_scaled:
            self.closed[node] = both.assumes + more

    def _einsum(self, node: Apply, equation: str, operands: list[Atom]) -> Covariant | None:
        given, arrow, output = _labels(equation.replace(" ", "")).partition("->")
        terms = given.split(",")
        if not arrow:
            output = "." * ("." in given) + "".join(
                sorted(x for x in given if given.count(x) == 1 and x.isalpha())
            )
        if len(terms) != len(operands):
            return None
        pairs = list(zip(terms, operands, strict=True))
        own = [(term, x, self.forms[x]) for term, x in pairs if x in self.forms]
        labels = {term[-2:][form.axis % len(term[-2:])] for term, _, form in own if term}
        if len(labels) != 1 or "." in labels or any(not term for term, _, _ in own):
            return None
        (label,) = labels
        factors = [(term, x) for term, x in pairs if label in term and x not in self.forms]
        if given.count(label) != len(own) + len(factors) or len(factors) > 1:
            return None
        term, x, form = own[0]
        for other, by in factors:
            if by not in self.functions or other != term[:-2] + label:
                return None
            self.scalings[node] = Scaling(x, form, by, among_others=True)
            text = "np.shape({}) == {}.shape == ({}.shape[:-2] + {}.shape[-1:])"
            form = replace(form, is_scaled=True).assuming(text, by, self.w, x, self.w)
        if len(own) == 2 and label not in output:
            self._close(node, form, own[1][2])
        elif len(own) == 1 and label in output[-2:] and "." not in output[-2:][1:]:
            axis = output.index(label) - len(output)
            form = replace(form, axis=axis, may_be_vector=len(output.strip(".")) == 1)
            # Its batch axes must stay those of the matrices.
            if len(output.strip(".")) != 2 or output[:-2] != term[:-2]:
                form = form.assuming("{}.ndim == 1", self.w)
            return form
        return None


def _merged(first: Covariant, second: Covariant) -> Covariant:
    scaled = first.is_scaled or second.is_scaled
    assumes = tuple(dict.fromkeys(first.assumes + second.assumes))
    vector = first.may_be_vector or second.may_be_vector
    return Covariant(first.axis, first.conjugated, vector, assumes, scaled)


def _moved(form: Covariant, x: Atom, name: str, options: list[Atom]) -> Covariant | None:
    turned = replace(form, axis=-3 - form.axis)
    match name, options:
        case (("" | "copy" | "writable" | "negative"), _):
            return form
        case "conj", _:
            return replace(form, conjugated=not form.conjugated)
        case "matrix_transpose", _:
            return turned
        case "transpose", [Const(None)]:
            return turned.assuming("{}.ndim < 3", x)
        case "transpose", [Const(tuple(axes))] if len(axes) > 1:
            last = len(axes) - 1
            return (
                turned
                if [i % len(axes) for i in axes] == [*range(last - 1), last, last - 1]
                else None
            )
        case "swapaxes", [Const(int(i)), Const(int(j))]:
            if {i, j} == {-1, -2}:
                return turned
            if min(i, j) >= 0 and abs(i - j) == 1:
                return turned.assuming(f"{{}}.ndim == {max(i, j) + 1}", x)
    return None
