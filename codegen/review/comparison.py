"""Whether two versions of a rule are equivalent, or differ, or neither could be shown."""

import enum
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..code_checks.running import Loaded, quietly, spread, with_dtypes
from ..verify.cases import Case
from ..verify.claims import CALL_ERRORS, Subject
from ..verify.coverage import groups
from ..verify.deadline import OutOfTime, deadline
from ..verify.numeric.tolerance import DIGITS
from ..verify.outcomes import OutOfReach, Unproved
from ..verify.verify import cases_to_sample
from .dossier import Dossier
from .edits import operations
from .equality import prove_equal
from .pairing import Incomparable, Version, changed_defaults, paired
from .parts import shapes
from .witnesses import Witness, find_witness

_CALLS_BEFORE_PROOF = 40
_CALLS_WITHOUT_PROOF = 200


class Relation(enum.Enum):
    DIFFER = "differ"
    UNDECIDED = "undecided"
    EQUIVALENT = "equivalent"


@dataclass(frozen=True)
class Comparison:
    """`detail` is the scope of a proof, the reason that there is none, or a note on the witness."""

    relation: Relation
    detail: str = ""
    witness: Witness | None = None


def _computation(version: Version) -> list[str]:
    subject = Subject(version.program)
    return [operations(subject.definition), operations(version.program.vjp)]


def _compared(old: Dossier, new: Dossier, left_out: list[str]) -> Comparison:
    versions = paired(old.program, new.program, left_out)
    if _computation(versions[0]) == _computation(versions[1]):
        return Comparison(Relation.EQUIVALENT, "both apply the same operations to the same values")
    loaded, omitted = cache(Loaded), "".join(f"with {x} left to its default" for x in left_out)

    def both_take(call: Case) -> bool:
        """Only a module knows all that it refuses, such as shapes outside its patterns."""
        try:
            for dossier, version in zip((old, new), versions, strict=True):
                own = with_dtypes(version.original_call(call), np.dtype(float))
                args, keywords = spread(dossier.rule, own)
                with quietly():
                    if dossier.text:
                        loaded(dossier.text)["forward"](*args, **keywords)
        except CALL_ERRORS:
            return False
        return True

    covered = list(groups(versions[1]))
    cases = cases_to_sample(group for group in covered if group.cases)
    if not cases:
        raise Incomparable("no call was found that both versions take")
    # Sampling also reaches the points that a proof leaves out, so it comes first.
    witness, _ = find_witness(versions, cases, _CALLS_BEFORE_PROOF, both_take)
    if witness:
        return Comparison(Relation.DIFFER, omitted, witness)
    try:
        return Comparison(Relation.EQUIVALENT, prove_equal(*versions, covered))
    except (Unproved, OutOfReach) as reason:
        witness, tried = find_witness(versions, cases, _CALLS_WITHOUT_PROOF, both_take)
        if witness:
            return Comparison(Relation.DIFFER, omitted, witness)
        sampled = f"{tried} calls in {DIGITS[0]}-digit arithmetic showed no difference"
        return Comparison(Relation.UNDECIDED, f"{reason}, but {sampled}")


def _within_reach(old: Dossier, new: Dossier, left_out: list[str]) -> Comparison:
    try:
        with deadline():
            return _compared(old, new, left_out)
    except (Incomparable, OutOfReach) as reason:
        return Comparison(Relation.UNDECIDED, str(reason))
    except OutOfTime:
        return Comparison(Relation.UNDECIDED, "time ran out")
    except Exception as error:  # one rule's trouble must not hide the other changes
        detail = f"the comparison failed with {error!r}; please report this as a bug"
        return Comparison(Relation.UNDECIDED, detail)


def compare(old: Dossier, new: Dossier) -> Comparison:
    """In exact arithmetic, on the calls that both take, and on those that rely on a new default."""
    try:
        defaults = changed_defaults(old.program, new.program)
    except Incomparable as reason:
        return Comparison(Relation.UNDECIDED, str(reason))
    found = []
    for left_out in ([], *([name] for name in defaults)):
        found.append(_within_reach(old, new, left_out))
        # The cases follow the new version's shapes, of which the old one may take only some.
        if found[-1].relation is Relation.UNDECIDED and shapes(old.rule) != shapes(new.rule):
            swapped = _within_reach(new, old, left_out)
            found[-1] = swapped if swapped.relation is Relation.EQUIVALENT else found[-1]
        if found[-1].relation is Relation.DIFFER:
            break
    return min(found, key=lambda x: list(Relation).index(x.relation))
