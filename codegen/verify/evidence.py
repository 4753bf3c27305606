"""A verification as text, so that another module of the rule can be checked with no new proof."""

import base64
import io
import pickle
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from .algebra.indices import Size
from .cases import Fixed, Unknown
from .claims import Run, Subject
from .numeric.points import Sample
from .symbolic.dims import Dim
from .symbolic.indexing import Token
from .symbolic.tensors import Field
from .verdict import Accuracy, Report, Verdict
from .verify import Verification


def _array(entries: list[Any], dtype: str, shape: tuple[int, ...]) -> Any:
    return np.array(entries, dtype).reshape(shape)


_MAKERS: tuple[Any, ...] = (
    *(Accuracy, Dim, Field, Fixed, Report, Sample, Size, Token, Unknown, Verdict),
    *(_array, complex, range, slice),
)
_DATA = {"Ellipsis": ..., **{maker.__name__: maker for maker in _MAKERS}}


class _Reader(pickle.Unpickler):
    """It builds plain data, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        return _DATA[name]


def as_evidence(found: Verification) -> str:
    """Empty if a call holds an object of the user's that cannot be written."""
    writer = pickle.Pickler(stream := io.BytesIO())
    writer.dispatch_table = {
        np.ndarray: lambda x: (_array, (x.ravel().tolist(), x.dtype.str, x.shape)),
        complex: lambda x: (complex, (x.real, x.imag)),
    }
    fields = {**vars(found), "subject": None, "runs": [run.case for run in found.runs]}
    try:
        writer.dump((fields, found.subject.lacks_proof))
    except (pickle.PicklingError, TypeError, AttributeError):
        return ""
    return base64.b64encode(zlib.compress(stream.getvalue(), 1)).decode()


def from_evidence(subject: Subject, evidence: str) -> Verification | None:
    """The caller vouches that the subject's graphs are those that were verified."""
    try:
        stream = io.BytesIO(zlib.decompress(base64.b64decode(evidence)))
        fields, lacks_proof = _Reader(stream).load()
    except (zlib.error, KeyError):
        return None
    subject = replace(subject, lacks_proof=True) if lacks_proof else subject
    runs = [Run(subject, case) for case in fields["runs"]]
    for run in runs:
        _ = run.claim  # which leaves its machine as the proof did
    return Verification(**{**fields, "subject": subject, "runs": runs})
