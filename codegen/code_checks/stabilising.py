"""What becomes of a user's rule that is right, but loses digits."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..registry.rule import Rule
from ..verify.corrections import pasted
from ..verify.repairs import PARTS, Repairs, derived_parts
from ..verify.verdict import Report
from ..verify.verify import Verification
from .accuracy import Enough

# The report on a rule that holds. It may be cut short at a loss that is enough to know of.
Audit = Callable[[Verification, Enough | None], Report]


def _attempts(repairs: Repairs) -> Iterator[tuple[Verification, bool]]:
    """Each with whether it is the last. Float64 is slower, so it serves only where it must."""
    stable = repairs.proved(stable=True)
    yield from [(stable, False)] if stable else []
    wide = repairs.proved(stable=bool(stable), wide=True) or stable
    yield from [(wide, True)] if wide else []


def _improved(repairs: Repairs, audit: Audit) -> Report | None:
    def is_ordinary_loss(part: str, is_ordinary: bool) -> bool:
        return is_ordinary and part in repairs.parts

    for found, is_last in _attempts(repairs):
        report = audit(found, None if is_last else is_ordinary_loss)
        if report.holds and (is_last or not any(is_ordinary_loss(*x) for x in report.losses)):
            return report
    return None


def _offer(rule: Rule, audit: Audit) -> str:
    """The formulas that vjpgen would find, if they are accurate at ordinary inputs."""
    report = _improved(Repairs(rule, PARTS), audit)
    if not report or any(is_ordinary for _, is_ordinary in report.losses):
        return ""
    written = " and ".join(f"`{part}`" for part in PARTS if part not in derived_parts(rule))
    lines = "".join(f"\n  {pasted(*pair)}" for pair in report.found)
    return f"Leave out {written}, and vjpgen computes this, which is equal and stable:{lines}"


def stabilised(rule: Rule, repairs: Repairs, found: Verification, audit: Audit) -> Report:
    """With stable formulas for the parts that were left to vjpgen, and limits for what remains."""
    parts = repairs.parts
    report = audit(found, lambda part, _: part in parts)
    if any(part in parts for part, _ in report.losses):
        report = _improved(repairs, audit) or audit(found, None)
    if not report.exceeds_limits:
        return report
    if any(is_ordinary and part not in parts for part, is_ordinary in report.losses):
        return replace(report, correction=_offer(rule, audit))
    if dict(report.measured_limits).get("float64") == "False":
        return report
    return replace(report, limits=report.measured_limits, exceeds_limits=False, detail="")
