"""python -m tools.calls.coverage. Rewrites the table that ends docs/library.md."""

import importlib
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

from vjpgen.frontend import catalogue, special_calls  # noqa: F401  # it fills the tables
from vjpgen.frontend.imitations import is_imitated
from vjpgen.frontend.library import has_model
from vjpgen.frontend.rewrites.table import OVERRIDES, SOLVERS
from vjpgen.frontend.spelling import origin_of

from .distributions import CASES
from .everyday import listed_calls

PAGE = Path(__file__).parents[2] / "docs" / "library.md"
_MARK = "<!-- The rest is written by `python -m tools.calls.coverage`. -->\n"
_BASES = ("polynomial", "chebyshev", "legendre", "laguerre", "hermite", "hermite_e")
_OF_SCIPY = "linalg special stats signal interpolate ndimage fft integrate spatial spatial.distance"
_MODULES = (
    *("numpy", "numpy.linalg", "numpy.fft", "numpy.polynomial"),
    *(f"numpy.polynomial.{basis}" for basis in _BASES),
    *(f"scipy.{name}" for name in _OF_SCIPY.split()),
)


def _public(home: str) -> dict[str, Any]:
    """Its functions, and the classes and objects that are called like one."""
    module = importlib.import_module(home)
    members = {name: vars(module).get(name) for name in module.__all__ if name[0] != "_"}
    return {
        name: x
        for name, x in sorted(members.items(), key=lambda item: item[0].lower())
        if callable(x)
        and not (inspect.isclass(x) and (home == "numpy" or issubclass(x, BaseException)))
    }


def _is_covered(home: str, name: str, function: Any, tried: str) -> bool:
    """Whether the compiler has a model of it, or a listed call shows that its Python is read."""
    origin, full = origin_of(function), f"{home}.{name}"
    methods = [getattr(function, x, None) for x in ("logpdf", "logpmf")]
    origins = [origin, *map(origin_of, filter(None, methods))]
    short = home.rpartition(".")[2].replace("numpy", "np")
    return (
        any(x and (has_model(x) or is_imitated(x)) for x in origins)
        or full in SOLVERS
        or any(f"{key}.".startswith(f"{full}.") and "rv_" not in key for key in OVERRIDES)
        or re.search(rf"\b{short}\.{name}[.(]", tried) is not None
    )


def _names(names: list[str]) -> str:
    return textwrap.fill(" ".join(f"`{name}`" for name in names), 120) + "\n"


def table() -> str:
    tried = " ".join([*listed_calls(), *(f"stats.{case.split()[0]}(" for case in CASES)])
    rows, sections = ["| Module | Public | Covered | Need no gradient |", "|---|---|---|---|"], []
    for home in _MODULES:
        public = _public(home)
        idle = [x for x in public if x in catalogue.DISCRETE]
        covered = [k for k, x in public.items() if k not in idle and _is_covered(home, k, x, tried)]
        link = f"[`{home}`](#{home.replace('.', '')})"
        rows.append(f"| {link} | {len(public)} | {len(covered)} | {len(idle)} |")
        sections += [f"### {home}\n", _names(covered)]
        sections += [f"These need no gradient:\n{_names(idle)}"] * bool(idle)
    return "\n".join([_MARK, *rows, "", *sections])


if __name__ == "__main__":
    written = PAGE.read_text(encoding="utf-8").partition(_MARK)[0]
    PAGE.write_text(written + table(), encoding="utf-8")
