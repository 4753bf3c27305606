"""What verification found, and the sentences that claim it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass


class Verdict(enum.Enum):
    PROVED = "proved"
    AT_SHAPES = "proved-at-shapes"
    TESTED = "tested"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Accuracy(enum.Enum):
    ACCURATE = "accurate"
    INACCURATE = "inaccurate"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class WorstError:
    """The largest relative error in one precision. It is measured, so no module may hold it."""

    precision: str
    error: float
    where: str


def assumption(names: Sequence[str]) -> str:
    """The sentence that names some trusted primitives, if there are any."""
    quoted = ", ".join(f"`{name}`" for name in names)
    return f"Assumes the trusted primitive{'s' * (len(names) > 1)} {quoted}." if names else ""


@dataclass(frozen=True)
class Report:
    """`scope` lists what a pass covers; `detail` holds a counterexample or a reason.

    The later fields are filled in once a module's text is checked: `source` says how that was
    held against the proof, and `correction` gives formulas that would pass.
    """

    verdict: Verdict
    prover: str = ""
    scope: str = ""
    detail: str = ""
    source: str = ""
    correction: str = ""
    accuracy: Accuracy = Accuracy.UNCHECKED
    worst_errors: tuple[WorstError, ...] = ()
    other_losses: tuple[WorstError, ...] = ()  # of half the digits, by `jvp` or at complex inputs
    limits: tuple[tuple[str, str], ...] = ()
    exceeds_limits: bool = False
    # Of a rule that exceeds them: each part that loses digits and whether it does at ordinary
    # inputs, and limits that would leave those inputs out.
    losses: tuple[tuple[str, bool], ...] = ()
    measured_limits: tuple[tuple[str, str], ...] = ()
    found: tuple[tuple[str, str], ...] = ()  # a forward or a backward that vjpgen wrote
    assumes: tuple[str, ...] = ()  # the trusted primitives

    @property
    def holds(self) -> bool:
        """In exact arithmetic."""
        return self.verdict in (Verdict.PROVED, Verdict.AT_SHAPES, Verdict.TESTED)

    @property
    def passes(self) -> bool:
        return self.holds and not self.exceeds_limits

    def fault(self) -> str:
        """Why the rule fails, with a formula that would pass if one was found."""
        separator = "\n" if "\n" in self.detail else ". "
        return "" if self.passes else separator.join(filter(None, [self.detail, self.correction]))

    def claim(self) -> str:
        if not self.passes:
            return self.detail
        if self.verdict is Verdict.PROVED:
            return f"Proved in exact arithmetic, for all sizes: {self.scope}."
        if self.verdict is Verdict.AT_SHAPES:
            return f"Proved in exact arithmetic at these shapes only: {self.scope}."
        return f"Not proved ({self.detail}). Only tested, at sampled points: {self.scope}."

    def finding(self) -> str:
        found = " and the ".join(part for part, _ in self.found)
        return found and f"vjpgen found the {found} from the definition."

    def accuracy_claim(self) -> str:
        """It holds no measured figure, so it is the same on every machine."""
        uses = ", ".join(x.precision for x in self.other_losses)
        return self._within_limits() + f" Inaccurate at some inputs: {uses}." * bool(uses)

    def _within_limits(self) -> str:
        if self.accuracy is Accuracy.UNCHECKED:
            return ""
        if not self.limits:
            return "Accurate in float32 and float64."
        limits = {"float32": "True", "float64": "True", **dict(self.limits)}
        words = {"True": "Accurate in {}.", "False": "Not accurate in {}."}
        return " ".join(
            words[text].format(name)
            if text in words
            else f"Accurate in {name} only where `{text}`."
            for name, text in limits.items()
        )
