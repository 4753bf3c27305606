"""What verification found, and the sentence that claims it."""

import enum
from dataclasses import dataclass


class Verdict(enum.Enum):
    PROVED = "proved"
    TESTED = "tested"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Report:
    """`scope` lists what a pass covers; `detail` holds a counterexample or a reason."""

    verdict: Verdict
    prover: str = ""
    scope: str = ""
    detail: str = ""

    @property
    def passes(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)

    def claim(self) -> str:
        if self.verdict is Verdict.PROVED:
            return f"Proved in exact arithmetic, for all sizes: {self.scope}."
        if self.verdict is Verdict.TESTED:
            return f"Not proved ({self.detail}). Only tested, at sampled points: {self.scope}."
        return self.detail
