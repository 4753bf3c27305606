"""Runs an op and its counterpart at the calls that the tests use, which are clear of kinks."""

import inspect
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from vjpgen.registry.rule import Rule

from ..calls.call import leaves, mapped
from ..calls.trials import Trial, search
from .peers import Peer, layer_of

TOLERANCE = 1e-8


@dataclass
class Comparison:
    """The errors are the worst, relative to the largest entry or to 1."""

    outputs: list[float] = field(default_factory=list)
    gradients: list[float] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def record(self, errors: list[float], what: str, ours: Any, theirs: Any) -> None:
        errors.append(_error(ours, theirs))
        if not errors[-1] <= TOLERANCE:
            self.disagreements.append(f"{what} is\n{ours}\nbut PyTorch's is\n{theirs}")


def _error(ours: Any, theirs: Any) -> float:
    if [np.shape(x) for x in leaves(ours)] != [np.shape(x) for x in leaves(theirs)]:
        return np.inf
    pairs = zip(leaves(ours), leaves(theirs), strict=True)
    errors = [np.abs(x * 1.0 - y).max(initial=0) / np.abs(y * 1.0).max(initial=1) for x, y in pairs]
    return float(np.max(errors, initial=0))


def _tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_tensors, value))
    if isinstance(value, type):
        return getattr(torch, value.__name__)
    return torch.tensor(value.copy()) if isinstance(value, np.ndarray) else value


def _turn(theirs: Any, ours: Any) -> Any:
    """The constant phase that takes each of PyTorch's columns to ours."""
    return torch.sgn((theirs.detach().conj() * ours).sum(-2, keepdim=True))


def _aligned(name: str, theirs: Any, ours: Any) -> Any:
    """Factorisations leave signs, the order of eigenvalues and the rest of a basis to choice."""
    if name in ("eig", "eigvals"):
        values = leaves(theirs)[0].detach()[..., None, :]
        order = (values - leaves(ours)[0][..., None]).abs().argmin(-1)
        if name == "eigvals":
            return theirs.gather(-1, order)
        theirs = theirs[0].gather(-1, order), theirs[1].take_along_dim(order[..., None, :], -1)
    if name in ("eig", "eigh"):
        return theirs[0], theirs[1] * _turn(theirs[1], ours[1])
    if name == "svd" and isinstance(ours, tuple):
        count = ours[1].shape[-1]
        turn = _turn(theirs[0][..., :count], ours[0][..., :count])
        left, right = (
            torch.cat([x[..., :count] * turn, y[..., count:]], -1)
            for x, y in ((theirs[0], ours[0]), (theirs[2].mH, ours[2].mH))
        )
        return left, theirs[1], right.mH
    return theirs


def _compare_at(trial: Trial, peer: Peer, found: Comparison) -> None:
    call = trial.call
    out = mapped(np.asarray, call.run("forward"))
    inputs = mapped(lambda x: x.requires_grad_(), _tensors(call.inputs))
    args, keywords = call.with_inputs(inputs).spread()
    try:
        theirs = peer(*_tensors(args), **{x: _tensors(y) for x, y in keywords.items()})
        theirs = leaves(_aligned(call.rule.name, theirs, _tensors(out)))
    except Exception as error:  # PyTorch refuses a call in many ways
        found.declined.append(f"{error!r} at {call}")
        return
    values = [x.numpy(force=True) for x in theirs]
    found.record(found.outputs, f"at {call} the output", leaves(out), values)
    if not found.outputs[-1] <= TOLERANCE:
        return
    pairs = zip(leaves(_tensors(trial.g)), theirs, strict=True)
    loss = sum((g.conj() * x).sum().real for g, x in pairs)
    for name, slot in zip(call.slots, inputs, strict=True):
        try:
            gradients = torch.autograd.grad(
                loss, leaves(slot), retain_graph=True, materialize_grads=True
            )
        except RuntimeError:  # it has no such derivative
            continue
        ours = leaves(call.run("backward", trial.g, wrt=name))
        what = f"at {call} with g={trial.g!r} the gradient of {name}"
        found.record(found.gradients, what, ours, [x.numpy(force=True) for x in gradients])


def _signature_faults(rule: Rule, layer: Peer) -> list[str]:
    """Ours must be PyTorch's, less some parameters, and with a seed where it draws."""
    try:
        theirs = inspect.signature(layer).parameters
    except ValueError:  # written in C
        return []
    ours = {name: x for name, x in rule.signature.parameters.items() if name != "rng"}
    if "args" in theirs:
        return []
    if list(ours) != [x for x in theirs if x in ours]:
        return [f"it takes {list(ours)}, but PyTorch's takes {list(theirs)}"]
    wrong = [x for x in ours if ours[x].default != theirs[x].default]
    return [f"its default is {ours[x]}, but PyTorch's is {theirs[x].default}" for x in wrong]


def compare(rule: Rule, peer: Peer, seed: int) -> Comparison:
    found = Comparison()
    torch.set_default_dtype(torch.float64)
    with warnings.catch_warnings(action="ignore"):
        for trial in search(rule, seed).trials:
            _compare_at(trial, peer, found)
    if layer := layer_of(rule.name):
        found.disagreements += _signature_faults(rule, layer)
    if not found.outputs:
        found.disagreements.append("PyTorch took no call: " + "\n".join(found.declined[:3]))
    return found
