"""The ops that a command line asks for."""

from vjpgen.registry.registry import built_in_rules
from vjpgen.registry.rule import Rule


def chosen_ops(words: str) -> dict[str, Rule]:
    """Each word is a name, or part of a rule file's path with a slash in it. None means all."""
    rules = {x: y for x, y in built_in_rules().items() if y.declaration.spec.module}
    chosen: dict[str, Rule] = {}
    for word in (words or "/").split(","):
        found = {
            name: rule
            for name, rule in rules.items()
            if name == word or ("/" in word and word in rule.declaration.origin)
        }
        if not found:
            raise LookupError(f"no op is called {word}, or is in such a file")
        chosen |= found
    return chosen
