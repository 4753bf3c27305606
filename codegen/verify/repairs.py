"""Formulas that vjpgen finds for a rule where its author wrote none, once they are proved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ..errors import UserError
from ..ir.graph import Loop, applications, walk
from ..passes.program import build_program
from ..registry.rule import Rule
from ..stable.mending import CONVENTIONS, Convention
from ..stable.proposals import Proposal, Proposer
from ..stable.reading import Unreadable
from ..transforms.inline import inline
from .claims import CALL_ERRORS, Subject
from .corrections import variant, written_backward
from .deadline import OutOfTime, deadline
from .verdict import Report, Verdict
from .verify import OUT_OF_TIME, Verification, verification

PARTS = ("forward", "backward")
_UNWRITTEN = dict.fromkeys((*PARTS, "tangent"))
_MOST_UNDECIDED = 2  # after a search for a counterexample, which takes long
# A rule that the search cannot handle keeps the verdict that it has without it.
_BEYOND_THE_SEARCH = (Unreadable, UserError, RecursionError, *CALL_ERRORS)


def derived_parts(rule: Rule) -> list[str]:
    """Those that are left to vjpgen."""
    return [part for part in PARTS if getattr(rule.declaration.spec, part) is None]


def with_formulas(rule: Rule, found: Mapping[str, str]) -> Rule:
    return variant(
        rule, None, **{key: {"": x} if key == "backward" else x for key, x in found.items()}
    )


class Repairs:
    """For some parts of a rule, by default the derived ones. The others stay as written."""

    def __init__(self, rule: Rule, parts: Sequence[str] | None = None) -> None:
        self._rule, self.parts = rule, list(parts or derived_parts(rule))
        self._conventions = list(CONVENTIONS if "backward" in self.parts else CONVENTIONS[:1])
        self._tried: set[tuple[tuple[str, str], ...]] = set()
        self._unrefuted: Verification | None = None

    @cached_property
    def _mends_forward(self) -> bool:
        """No formula says the backward of a loop, so it is derived from a mended forward."""
        steps = walk(inline(self._rule.formulas.definition).nodes)
        return self.parts == ["backward"] and any(isinstance(step, Loop) for step in steps)

    @cached_property
    def _proposer(self) -> Proposer:
        """A written backward may read the values that the definition names."""
        keeps = self.parts == ["forward"] or self._mends_forward
        return Proposer(self._rule if keeps else variant(self._rule, **_UNWRITTEN))

    def _formulas(self, proposal: Proposal, stable: bool) -> dict[str, str]:
        backward, has_forward = proposal.backward, "forward" in self.parts
        if not (backward or has_forward):
            backward = written_backward(
                variant(self._rule, None, **_UNWRITTEN | {"forward": proposal.forward})
            )
            if not (backward or stable) and self._mends_forward:
                return {"forward": proposal.forward}
        has_forward &= stable or not backward
        found = {"forward": has_forward and proposal.forward, "backward": backward}
        return {part: text for part in self.parts if (text := found[part])}

    def _candidates(self, stable: bool, wide: bool) -> Iterator[tuple[Convention, Verification]]:
        for convention in self._conventions:
            with suppress(*_BEYOND_THE_SEARCH):
                found = self._formulas(
                    self._proposer.propose(convention, stable, wide), stable or wide
                )
                if found and (texts := tuple(found.items())) not in self._tried:
                    self._tried.add(texts)
                    program = build_program(with_formulas(self._rule, found))
                    result = verification(Subject(program), explains=False)
                    yield convention, replace(result, report=replace(result.report, found=texts))

    def proved(self, stable: bool, wide: bool = False) -> Verification | None:
        """With the plainest convention that passes. `wide` computes float32 in float64."""
        undecided = 0
        for convention, found in self._candidates(stable, wide):
            if found.report.holds:
                self._conventions = self._conventions[self._conventions.index(convention) :]
                return found
            if found.report.verdict is Verdict.UNDECIDED:
                self._unrefuted = self._unrefuted or found
            undecided += bool(found.admitted)
            if undecided == _MOST_UNDECIDED:
                break
        return None

    def mended(self, found: Verification) -> Verification:
        """If the chain rule has failed on a derived backward, the same rule with one that holds."""
        report = found.report
        is_open = report.verdict is Verdict.REFUTED or "gradient" in report.detail
        if report.holds or not is_open or "backward" not in self.parts:
            return found
        steps = applications(found.subject.definition)
        if sum(bool(getattr(step.op, "switches", False)) for step in steps) > 1:  # likely a tie
            self._conventions = sorted(self._conventions, key=lambda x: x.way is None)
        if proved := self.proved(stable=False):
            return proved
        if report.verdict is Verdict.REFUTED and (other := self._unrefuted):
            # The fault was vjpgen's own, and all that its better formula lacks is a proof.
            other = other if other.admitted else verification(other.subject)
            return other if other.report.verdict is Verdict.UNDECIDED else found
        return found


def mend(rule: Rule) -> Report:
    """The verdict on a rule, which itself gains formulas if its derived backward fails.

    Its forward stays if it can, but a loop's backward can only be derived from another forward.
    """
    try:
        with deadline():
            found = verification(Subject(build_program(rule)))
            if rule.formulas.backward is None:
                found = Repairs(rule, ["backward"]).mended(found)
            if not found.report.found and derived_parts(rule) == [*PARTS]:
                found = Repairs(rule).mended(found)
    except OutOfTime:
        return OUT_OF_TIME
    formulas = found.subject.rule.formulas
    parts = {part: getattr(formulas, part) for part, _ in found.report.found}
    rule.formulas = replace(rule.formulas, **parts)
    return found.report
