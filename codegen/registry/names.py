"""What the free names in a formula mean."""

import builtins
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError, suggestion
from ..ir.graph import Const, Operation
from ..ir.primitives import ALIASES, PRIMITIVES
from ..syntax.source import FaultyRule
from .faults import Faults
from .python_rules import PythonRule
from .rule import Rule

_IN_RULES = {name for name, op in PRIMITIVES.items() if not op.for_functions}
_INTERNAL = {name for name in _IN_RULES if PRIMITIVES[name].internal}
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan, "newaxis": None}
_PREFIXES = ("np.", "numpy.", "scipy.", "linalg.", "special.", "math.")
_LIBRARIES = ("numpy", "numpy.linalg", "scipy.special", "scipy.linalg")
_PYTHON_FUNCTIONS = ("abs", "len", "range", "reversed", "slice", "tuple")


@dataclass(frozen=True)
class RuleNames:
    """The names that one rule sees. For a built-in rule, `own` is the built-ins too."""

    rule: Rule | None
    own: Mapping[str, Rule]
    built_in: Mapping[str, Rule]
    namespace: Mapping[str, Any] | None = None
    faults: Faults | None = None

    def report(self, error: UserError) -> None:
        if self.faults is None:
            raise error
        self.faults.add(error)

    def builtin(self, name: str) -> Operation:
        name = ALIASES.get(name, name)
        rule = self.built_in.get(name)
        if name in _IN_RULES and (rule is None or rule is self.rule):
            return PRIMITIVES[name]
        if rule is None:
            known = {*self.own, *self.built_in, *_IN_RULES, *_CONSTANTS} - _INTERNAL
            if hasattr(np, name):
                raise LookupError(f"NumPy's '{name}' is not supported in formulas yet")
            raise LookupError(f"unknown name '{name}'{suggestion(name, known)}")
        return rule

    def lookup(self, dotted: str) -> Operation | Const:
        if self.namespace is not None:
            return self._python_object(dotted, self.namespace)
        name = dotted
        while name.startswith(_PREFIXES):
            name = name.partition(".")[2]
        if name in _CONSTANTS:
            return Const(_CONSTANTS[name])
        is_users = name == dotted and self.own.get(name) not in (
            None,
            self.rule,
            self.built_in.get(name),
        )
        if name in _INTERNAL and not is_users:
            raise LookupError(f"unknown name '{name}'")
        return self._rule(name) if name == dotted else self.builtin(name)

    def _rule(self, name: str) -> Operation:
        rule = self.own.get(name)
        if rule is None and self.faults and name in self.faults.rules:
            raise FaultyRule
        shadows = name in self.built_in or ALIASES.get(name, name) in _IN_RULES
        return rule if rule and not (rule is self.rule and shadows) else self.builtin(name)

    def _python_object(self, dotted: str, namespace: Mapping[str, Any]) -> Operation | Const:
        """In Python a name means the object that it is bound to, whatever it is called."""
        root, *attributes = dotted.split(".")
        if root not in namespace and root in _PYTHON_FUNCTIONS and not attributes:
            return self.builtin(root)
        try:
            found = namespace[root] if root in namespace else getattr(builtins, root)
            for attribute in attributes:
                found = getattr(found, attribute)
        except AttributeError:
            raise LookupError(f"'{dotted}' is not defined in this file; import it") from None
        if isinstance(found, np.generic):
            found = found.item()
        if type(found) in (bool, int, float, complex, str, type(None)):
            return Const(found)
        if type(found) is tuple and all(type(item) is int for item in found):
            return Const(found)
        if isinstance(found, PythonRule):
            return self._rule(found.__name__)
        name, module = getattr(found, "__name__", ""), getattr(found, "__module__", None) or ""
        if any(getattr(sys.modules.get(home), name, None) is found for home in _LIBRARIES):
            return self._library_function(name, found)
        if module.startswith("vjpgen.generated.") and name == "forward":
            return self.builtin(module.rpartition(".")[2])
        if module.startswith("vjpgen.support.") and name in PRIMITIVES:
            return self.builtin(name)
        raise LookupError(
            f"'{dotted}' is not a NumPy or SciPy function, a rule or a number; "
            "write it out here, or declare it as a rule"
        )

    def _library_function(self, name: str, function: Any) -> Operation:
        homes = (sys.modules.get(home) for home in _LIBRARIES)
        first = next(getattr(home, name) for home in homes if hasattr(home, name))
        if first is not function:
            raise LookupError(f"this '{name}' is not NumPy's, and is not supported in formulas yet")
        return self.builtin(name)
