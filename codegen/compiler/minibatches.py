"""Splits a minibatch into one call for each sequence, and joins their gradients again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ..support.containers import accumulate, zero_gradient
from ..support.trees import as_gradient, as_tree, is_number_list

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Minibatch:
    """`carried` has, for each call, the inputs that come from an earlier minibatch."""

    given: Arguments
    sequences: Collection[str]
    calls: list[Arguments]
    carried: list[Collection[str]]

    def shares(self, name: str, value: Any) -> Sequence[Any]:
        """An output's cotangent, for each call."""
        if not self.sequences:
            return [value]
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != len(self.calls):
            raise ValueError(f"the gradient of {name} must be a list of {len(self.calls)} arrays")
        return list(value)

    def zeros(self, name: str, call: Arguments) -> Any:
        model = as_tree(name, call[name], real=False)
        return as_gradient(zero_gradient(model), model)

    def gradient(self, name: str, found: Sequence[Any] | None) -> Any:
        """An input's gradient from that of each call, or zeros. None crosses minibatches."""
        own = [
            self.zeros(name, call) if found is None or name in self.carried[i] else found[i]
            for i, call in enumerate(self.calls)
        ]
        if name in self.sequences:
            return own
        if len(own) == 1:
            return own[0]
        total = reduce(accumulate, own) if own else self.zeros(name, self.given)
        return as_gradient(total, own[0] if own else total)


def split(
    given: Arguments,
    sequences: Collection[str],
    starts: Sequence[bool] | None,
    endings: Mapping[int, Arguments] | None,
) -> Minibatch:
    """`endings` has what each slot's last sequence left, if the function carries anything."""
    if starts is not None and not sequences:
        raise ValueError("sequence_starts needs a Function with `sequences`")
    batches = {name: given[name] for name in sequences if name in given}
    for name, batch in batches.items():
        if not isinstance(batch, list | tuple | np.ndarray):
            raise TypeError(f"{name} must be a list of sequences, not {type(batch).__name__}")
    counts = {len(batch) for batch in [*batches.values(), *([] if starts is None else [starts])]}
    if len(counts) > 1:
        raise ValueError("the sequence inputs and sequence_starts must all have one length")
    calls, carried = [], list[Collection[str]]()
    for slot in range(counts.pop() if counts else 1):
        own = {name: batch[slot] for name, batch in batches.items()}
        own = {name: np.asarray(x) if is_number_list(x) else x for name, x in own.items()}
        earlier: Arguments = {}
        if starts is not None and not starts[slot]:
            if endings is None:
                raise ValueError("a sequence can continue only in a Function with `carry`")
            if slot not in endings:
                raise ValueError(f"sequence {slot} continues, but none has run in its slot yet")
            earlier = endings[slot]
        calls.append({**given, **own, **earlier})
        carried.append(earlier)
    return Minibatch(given, sequences, calls, carried)
