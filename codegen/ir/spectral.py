"""The primitives for repeated eigenvalues and singular matrices."""

from dataclasses import replace

from .primitives import _SPECTRA, PRIMITIVES, Kind, _declare

_declare(Kind.NEW, _SPECTRA, "nan_at_ties", "x, values")
_declare(Kind.NEW, "..support.determinants", "cofactor_derivative", "a, e")


def _declare_unlike_its_rule(spelling: str, name: str, parameters: str) -> None:
    """A formula that writes `spelling` runs the primitive. Its derivative runs the rule `name`."""
    _declare(Kind.VIEW, _SPECTRA, spelling, parameters)
    PRIMITIVES[spelling] = PRIMITIVES[name] = replace(PRIMITIVES[spelling], name=name)


_declare_unlike_its_rule("unless_tied", "tie_check", "x, values, singular=False")
_declare_unlike_its_rule("first_order", "tie_order", "x, values")
