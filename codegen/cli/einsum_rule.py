"""The rule for one einsum equation."""

from string import ascii_lowercase

from ..errors import Position, UserError
from ..registry.registry import link_rules
from ..registry.rule import Rule
from ..registry.spec import Declaration, Key, validate
from ..support.equations import check_output, split_equation

_NAMES = ascii_lowercase.replace("g", "")  # g is the cotangent


def _pattern(term: str, operand: str) -> str:
    """Each operand has sizes of its own, since an axis of size 1 broadcasts."""
    letters = term.replace(".", "")
    sizes = [
        f"{letter}_{operand}{'_' * letters[:i].count(letter)}" for i, letter in enumerate(letters)
    ]
    return " ".join(["..."] * ("." in term) + sizes)


def einsum_rule(equation: str) -> Rule:
    """Its backward is derived from the general rule's, with the equation known."""
    try:
        terms, output = split_equation(equation)
        check_output(equation)
    except ValueError as error:
        raise UserError(str(error)) from None
    count = len(terms)
    names = list(_NAMES[:count]) if count <= len(_NAMES) else [f"x{i}" for i in range(count)]
    explicit = f"{','.join(terms)}->{output}"
    fields = {
        "summary": f"The einsum {explicit}, and its gradients.",
        "inputs": {name: _pattern(term, name) for name, term in zip(names, terms, strict=True)},
        "complex": True,
        "integer": True,
        "definition": f'einsum("{explicit}", {", ".join(names)})',
        "output_shape": f'einsum_shape("{explicit}", {", ".join(names)})',
    }

    def locate(key: Key, value: bool) -> Position:
        return Position(equation)

    spec = validate("einsum", fields, locate)
    return link_rules([Declaration("einsum", spec, explicit, locate)])["einsum"]
