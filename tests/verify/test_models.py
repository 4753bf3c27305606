"""Where the provers keep a model of a primitive beside its formula, the two agree."""

import ast
import hashlib
import math
import operator
import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise, starmap

import numpy as np
import pytest
from term_values import TermValues, Undefined

from vjpgen.code_checks import primitives
from vjpgen.ir.primitives import PRIMITIVES
from vjpgen.verify.formulas import formulas
from vjpgen.verify.outcomes import OutOfReach
from vjpgen.verify.symbolic.dims import Unsettled, as_shape, is_shapeless
from vjpgen.verify.symbolic.indexing import Token
from vjpgen.verify.symbolic.machine import SymbolicMachine, has_model
from vjpgen.verify.symbolic.tensors import Field, array, flat, free_index

MODELLED = [x for x in formulas() if x in PRIMITIVES and formulas()[x].graph and has_model(x)]
# Their models say only what the result depends on.
OPAQUE = (
    *("end_row", "spare_columns", "multiplicity", "pad_sources", "repeat_sources", "lasting"),
    *("class_indices", "real_entries", "knot_beside", "window_argmax"),
)
MOST_TRIALS, MOST_ENTRIES = 12, 8


class Call:
    """A trial, with a name for each of its arrays that only an equal one has."""

    def __init__(self, trial):
        self.trial, self.arrays = trial, {}
        self.given = dict(zip(formulas()[trial.name].parameters, trial.args, strict=True))
        self.args = [self._symbolic(x, name) for name, x in self.given.items()]
        self.model = SymbolicMachine().apply(trial.name, self.args)

    def _symbolic(self, value, parameter):
        if parameter in ("pad_width", "repeats", "steps") or self._takes_any_index(parameter):
            return Token(repr(value))
        if parameter == "dtype" and value is not None:
            return Field.COMPLEX if np.dtype(value).kind == "c" else Field.REAL
        if isinstance(value, tuple):
            return tuple(self._symbolic(x, parameter) for x in value)
        if not isinstance(value, np.ndarray | np.generic):
            return value
        self.arrays[name := hashlib.sha256(value.tobytes()).hexdigest()] = value
        field = {"b": Field.BOOLEAN, "c": Field.COMPLEX}.get(value.dtype.kind, Field.REAL)
        return array(name, as_shape(value.shape), field)

    def _takes_any_index(self, parameter):
        return parameter == "index" and self.trial.name in ("replaced", "lasting")

    def selection(self):
        """The flat places that the index reads."""
        whole = self.given["a"]
        return np.arange(whole.size).reshape(whole.shape)[self.given["index"]].ravel()

    def widths(self, axis):
        return np.broadcast_to(self.given["pad_width"], (self.given["array"].ndim, 2))[axis]

    def length(self, size):
        """Of a size that the model leaves open."""
        if size.value:
            return size.value
        if size.name.startswith("<?"):
            return len(self.selection())
        if found := re.match(r"<axis (\d)", size.name):
            return self.given["array"].shape[int(found[1])] + sum(self.widths(int(found[1])))
        raise LookupError(size)

    def unknown(self, name, at):
        """An entry of an argument, or of a table that the model leaves open."""
        if name in self.arrays:
            return self.arrays[name].squeeze()[at]
        if name.startswith(("<resizing", "<leading columns")):
            return operator.eq(*(*at, 0, 0)[:2])
        if found := re.match(r"<axis (\d)", name):
            return self.widths(int(found[1]))[0] + sum(at)
        if found := re.fullmatch(r"<(\d+)\[(\(.*\))\]>", name):
            return range(int(found[1]))[slice(*ast.literal_eval(found[2]))][sum(at)]
        places, shape = self.selection(), self.given["a"].shape
        if name.startswith("<covered"):
            return np.ravel_multi_index(at, shape) in places
        if name.startswith("<lasting"):
            return places[at[0]] not in places[at[0] + 1 :]
        if name.startswith("<broadcast"):
            value = np.squeeze(self.given["value"])
            return at[0] == np.arange(value.size).reshape(value.shape)[at[1:]]
        return np.unravel_index(places[at[0]], shape)[int(name[-2])]

    def entries(self):
        """Some places of the model's result, each with its term and the formula's value."""
        expected, at = np.asarray(self.trial.expected), free_index(self.model.shape)
        if any(map(is_shapeless, self.model.shape)):
            expected = expected.ravel()
        assert len(self.model.shape) == expected.ndim, self.trial.call.text
        pairs = zip(self.model.shape, expected.shape, strict=True)
        sizes = [[x.value or size for x in dim.digits] for dim, size in pairs]
        assert tuple(map(math.prod, sizes)) == expected.shape, self.trial.call.text
        expected = expected.reshape([*chain(*sizes)])
        places = list(np.ndindex(expected.shape))
        for number in np.random.default_rng(0).permutation(len(places))[:MOST_ENTRIES]:
            place = places[number]
            yield self.model.entry(at), dict(zip(flat(at), place, strict=True)), expected[place]


def is_plain(trial):
    options, arrays = trial.call.options, [x for x in trial.args if isinstance(x, np.ndarray)]
    is_small = all(0 < x.size <= 60 and np.isfinite(x).all() for x in arrays)
    is_moderate = is_small and all(abs(x).max() < 1e9 for x in arrays)
    return is_moderate and trial.code in "dD" and not (options.expect or options.raises)


def calls(name):
    """Those that the model takes."""
    found = []
    for trial in filter(is_plain, primitives.trials(name)):
        with suppress(OutOfReach, Unsettled):
            found.append(Call(trial))
    return found[:: len(found) // MOST_TRIALS + 1]


@pytest.mark.parametrize("name", [x for x in MODELLED if x not in (*OPAQUE, "split")])
def test_a_model_has_the_value_of_the_formula(name):
    compared = 0
    for call in calls(name):
        value = TermValues(call.unknown, call.length)
        for term, places, expected in call.entries():
            with suppress(Undefined):
                assert value(term, places) == pytest.approx(complex(expected)), call.trial.call.text
                compared += 1
    assert compared >= 4


def mixed(first, second):
    """The first call with one argument of the second, wherever the formula takes that."""
    trial = first.trial
    for slot, other in enumerate(second.trial.args):
        args = (*trial.args[:slot], other, *trial.args[slot + 1 :])
        changed = replace(trial, call=replace(trial.call, args=args))
        with suppress(ValueError, IndexError):
            _ = changed.expected
            yield Call(changed)


@pytest.mark.parametrize("name", OPAQUE)
def test_entries_that_a_model_does_not_tell_apart_are_equal_in_the_formula(name):
    seen, found = {}, calls(name)
    for call in chain(found, *starmap(mixed, pairwise(found))):
        for term, places, expected in call.entries():
            key = term, call.model.shape, *places.values()
            assert seen.setdefault(key, expected) == expected, call.trial.call.text
    assert len(seen) >= 4


def test_the_parts_of_a_split_join_to_the_whole_as_its_model_says():
    for trial in filter(is_plain, primitives.trials("split")):
        model = Call(trial).model
        joined = getattr(np, model.joined_by)(trial.expected, model.axis)
        np.testing.assert_array_equal(joined, trial.args[0])
