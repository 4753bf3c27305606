"""Turns a term into its normal form in a cell."""

from collections.abc import Mapping

from .algebra import (
    floors,
    functions,
    gamma,
    leaves,
    matrices,
    matrix_functions,
    products,
    runs,
    selections,
    special,
    spectra,
    sums,
)
from .algebra.atoms import ONE, ZERO
from .algebra.cells import Cell
from .algebra.limits import Nearby
from .algebra.monomials import Expr
from .algebra.powers import WholePower
from .terms import Term, requirements

_OF_ONE_VALUE = {
    "exp": functions.exp,
    "log": functions.log,
    "modulus": functions.modulus,
    "fraction": floors.fraction,
    "sign": Cell.sign,
    "nonzero": Cell.nonzero,
    "conj": Cell.conj,
}


class Values:
    """The normal forms of terms in one cell. `shifts` are added to the arrays that they name."""

    def __init__(self, cell: Cell, shifts: Mapping[str, Expr] | None = None) -> None:
        self.cell = cell
        self._shifts = shifts or {}
        self._known: dict[Term, Expr] = {}

    def __call__(self, term: Term) -> Expr:
        if term not in self._known:
            value = self._selecting(term)
            self._known[term] = self.cell.with_whole(value) if self.cell.table.wholes else value
        return self._known[term]

    def defined(self, term: Term) -> bool:
        """Whether a term is defined, in an eager cell."""
        return not any(
            all(self(guard) != 0 for guard in need.guards) and self(need.condition) == 0
            for need in requirements(term)
        )

    def _selecting(self, term: Term) -> Expr:
        """Looks at no argument that is not used."""
        cell, args = self.cell, term.args
        if term.op in ("given", "marked"):
            return self(args[1])
        if term.op == "times" and cell.eager and not self.defined(args[1]):
            return ZERO
        if term.op == "where":
            test = self(args[0])
            arms = ((test, args[1]), (ONE - test, args[2]))
            return sum(
                (cell.product(weight, self(arm)) for weight, arm in arms if weight != 0), ZERO
            )
        return self._strict(term, *map(self, args))

    def _strict(self, term: Term, *args: Expr) -> Expr:
        cell = self.cell
        if term.op in _OF_ONE_VALUE:
            return _OF_ONE_VALUE[term.op](cell, *args)
        match term.op:
            case "constant":
                return term.data
            case "not_finite":
                return ZERO
            case "pi":
                return cell.atom(leaves.Pi())
            case "entry" | "constant_entry":
                name, is_complex = term.data
                value = cell.atom(leaves.Entry(name, term.at, int(is_complex)))
                return value + self._shifts.get(name, ZERO)
            case "size":
                return leaves.count(cell, term.data)
            case "place":
                return leaves.place(cell, *term.at)
            case "order":
                return leaves.order(cell, *term.at)
            case "delta":
                return cell.delta(*term.at)
            case "hit":
                return cell.atom(selections.Hit(args[0], term.at))
            case "relation":
                return cell.atom(selections.Relation(term.data, args))
            case "add":
                return args[0] + args[1]
            case "multiply" | "times":
                return cell.product(*args)
            case "power":
                return cell.power(args[0], term.data)
            case "root":
                return functions.root(cell, args[0], term.data)
            case "complex_root":
                return functions.complex_root(cell, args[0], term.data, 1)
            case "complex_log":
                return functions.complex_log(cell, args[0], 1)
            case "call":
                name, is_complex = term.data
                return functions.call(cell, name, args[0], int(is_complex))
            case "polygamma":
                return gamma.polygamma(cell, *args)
            case "special":
                name, is_complex = term.data
                return special.special(cell, name, args, int(is_complex))
            case "floor" | "parity":
                value = cell.with_same_floor(*args) if isinstance(cell, Nearby) else args[0]
                return (floors.floor if term.op == "floor" else floors.parity)(cell, value)
            case "product":
                return products.product(cell, term.bound, args[0])
            case "others":
                return products.others(cell, term.bound, args[0], term.at)
            case "total":
                return sums.total(cell, term.bound, args[0])
            case "greatest":
                largest = sums.greatest(cell, term.bound, args[0], int(term.data))
                sums.note_attained(cell, term.bound, args[0], largest)
                return largest
            case "middle":
                value = runs.middle(cell, term.bound, args[0], int(term.data[0]), term.data[1])
                sums.note_attained(cell, term.bound, args[0], value)
                return value
            case "whole_power":
                return cell.atom(WholePower(*args))
            case "run":
                return runs.run(cell, term.bound, args[0], term.at)
            case "ranking":
                return runs.ranking(cell, term.bound, args[0], term.data, term.at)
            case "inverse":
                return matrices.inverse(cell, term.bound, args[0], *term.at)
            case "cofactor":
                return matrices.cofactor(cell, term.bound, args[0], *term.at)
            case "cholesky":
                return matrices.cholesky(cell, term.bound, args[0], *term.at)
            case "factor":
                method, part, is_complex = term.data
                side = int(is_complex)
                return spectra.factor(cell, term.bound, args[0], method, part, term.at, side)
            case "separation":
                return spectra.separation(cell, term.bound, args[0])
            case "exponential":
                return matrix_functions.exponential(cell, term.bound, args[0], term.data, term.at)
            case "map_inverse":
                return matrix_functions.map_inverse(cell, term.bound, args[0], term.at)
            case "determinant":
                return matrices.determinant(cell, term.bound, args[0])
        raise AssertionError(term.op)
