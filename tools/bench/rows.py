"""A row of the benchmark, and what all rows are made from."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vjpgen.cli.cache import Cache
from vjpgen.cli.pipeline import outcomes_of
from vjpgen.registry.registry import built_in_rules
from vjpgen.targets.numpy.files import apply_changes, package_changes
from vjpgen.targets.numpy.module import package_files

Array = NDArray[Any]
Function = Callable[..., Any]
_EXPORTS = Path(__file__).parents[2] / "build" / "bench"


@dataclass(frozen=True)
class Workload:
    """`vjp` is the generated module's; the peers' functions give the output alone.

    A whole function has `data`, which follows its inputs, and `value_and_grad` in place of `vjp`.
    """

    name: str
    inputs: list[Array]
    vjp: Function
    torch: Function | None
    jax: Function
    autograd: Function | None
    data: list[Array] | None = None


@cache
def _package(target: str, op: str) -> str:
    """Modules for another target are verified and written, as a user's would be."""
    if target == "numpy":
        return "vjpgen.generated"
    folder = _EXPORTS / f"{target}_{op}"
    found = outcomes_of({op: built_in_rules()[op]}, Cache(), None, target)
    modules = {rule.name: outcome.module for rule, outcome in found if outcome.module}
    apply_changes(package_changes(folder, package_files(modules), check=False))
    sys.path.append(str(_EXPORTS))
    importlib.invalidate_caches()
    return folder.name


@dataclass
class Maker:
    """`rows` multiplies the first axis of the row-wise workloads."""

    large: bool
    rows: int = 1
    target: str = "numpy"

    def __post_init__(self) -> None:
        self.dtype = np.float32 if self.large else np.float64
        self.rng = np.random.default_rng(0)
        self.torch, self.jax = map(importlib.import_module, ("torch", "jax"))
        self.anp = importlib.import_module("autograd.numpy")

    def normal(self, *shapes: tuple[int, ...]) -> list[Array]:
        return [self.rng.standard_normal(shape).astype(self.dtype) for shape in shapes]

    def vjp_of(self, op: str, param: int | None = None) -> Function:
        vjp: Function = importlib.import_module(f"{_package(self.target, op)}.{op}").vjp
        return vjp if param is None else lambda x: vjp(x, param)
