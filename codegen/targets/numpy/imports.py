"""The names that generated code may use, and the imports that a piece of it needs."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from ...ir.primitives import PRIMITIVES

SUPPORT_PACKAGE = "_support"

_SUPPORT_NAMES = {
    "arrays": "Array Axis",
    "blocks": "BLOCK Blocks",
    "calls": "Gradients Op Pullback Wrt",
    "choosing": "fast_where",
    "halves": "float16_in_float32",
    "lists": "ListOp",
    "params": (
        "as_fixed_array as_float_dtype as_indices as_integer as_mask as_members as_number "
        "as_shape as_size check_choice as_fixed_seed as_plain as_seed"
    ),
    "sums": "broadcast_dot unbroadcast_product",
    "silence": "Quiet",
}

# For each name, the module that it comes from; one of the support package starts with a dot.
HELPERS: dict[str, str] = {
    "np": "numpy",
    "solve_triangular": "scipy.linalg",
    "length_hint": "operator",
    "Any": "typing",
    "Literal": "typing",
    "Sequence": "collections.abc",
    "ArrayLike": "numpy.typing",
    "DTypeLike": "numpy.typing",
    **{name: f".{home}" for home, names in _SUPPORT_NAMES.items() for name in names.split()},
    **{
        op.imported: op.home.removeprefix("..support")
        for op in PRIMITIVES.values()
        if op.home.startswith(("..support", "scipy"))
    },
}


def import_lines(names: Iterable[tuple[str, str | None]]) -> str:
    """Imports of (module, name or None for the module itself), grouped and sorted as isort does."""
    modules: dict[str, set[str | None]] = defaultdict(set)
    for module, name in names:
        modules[module].add(name)
    groups: list[list[str]] = [[], [], []]
    for module in sorted(modules):
        group = groups[
            2 if module[0] == "." else module.partition(".")[0] not in sys.stdlib_module_names
        ]
        members = sorted(
            filter(None, modules[module]),
            key=lambda x: (not x.isupper(), x[0].islower(), x.lower()),
        )
        if None in modules[module]:
            group.append("import numpy as np" if module == "numpy" else f"import {module}")
        if members:
            group.append(f"from {module} import {', '.join(members)}")
    ordered = (sorted(group, key=lambda line: line.startswith("from")) for group in groups if group)
    return "\n\n".join("\n".join(group) for group in ordered)
