"""Graph to source: one folder for each language that vjpgen prints."""

from importlib.util import find_spec

from ..errors import UserError

TARGETS = ("numpy", "numba")


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise UserError(f"the target is {' or '.join(TARGETS)}, not {target!r}")
    if target == "numba" and find_spec("numba") is None:
        raise UserError(
            "the target numba needs Numba: install the extra vjpgen[numba], or `pip install numba`"
        )
