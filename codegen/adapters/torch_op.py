"""A module as a function of PyTorch's autograd, whose complex convention is vjpgen's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..support.arrays import Array
from .calls import Call, Wrapped


def _array(tensor: Any) -> Any:
    return None if tensor is None else tensor.numpy(force=True)


def _tensor(array: Array) -> Any:
    """A copy: a pullback may keep the array, and it may be a view that PyTorch knows nothing of."""
    return torch.from_numpy(np.array(array, order="C"))


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


class _Op(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: Call, active: Sequence[int], *tensors: Any) -> tuple[Any, ...]:
        values = list(map(_array, tensors))
        outputs, ctx.pullback = call.vjp(values, active) if active else (call.forward(values), None)
        results = tuple(map(_tensor, outputs))
        ctx.call, ctx.active, ctx.inexact = call, active, list(map(_is_inexact, results))
        ctx.save_for_backward(*tensors)  # so that PyTorch notices a change to one in place
        ctx.save_for_forward(*tensors)
        ctx.mark_non_differentiable(*(x for x in results if not _is_inexact(x)))
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *g: Any) -> tuple[Any, ...]:
        tensors, gradients = ctx.saved_tensors, {}
        if any(x is not None for x in g):
            found = _Pullback.apply(ctx, len(g), *g, *tensors)
            gradients = dict(zip(ctx.active, found, strict=True))
        return None, None, *map(gradients.get, range(len(tensors)))

    @staticmethod
    def jvp(ctx: Any, _call: None, _active: None, *tangents: Any) -> tuple[Any, ...]:
        tensors = ctx.saved_tensors
        ctx.call.refuse_params([n for n, x in enumerate(tangents) if x is not None], "detach it")
        return tuple(_Pushforward.apply(ctx, *tangents, *tensors))


class _FirstOrder(torch.autograd.Function):  # type: ignore[misc]
    """It takes the op's inputs too, so that a second derivative is an error and not a zero."""

    @staticmethod
    def backward(ctx: Any, *g: Any) -> None:
        raise NotImplementedError(f"{ctx.op_name}: to_torch gives first derivatives only")

    jvp = backward


class _Pullback(_FirstOrder):
    @staticmethod
    def forward(ctx: Any, op: Any, count: int, *tensors: Any) -> tuple[Any, ...]:
        ctx.op_name = op.call.op.name
        gradients = op.pullback(list(map(_array, tensors[:count])))
        return tuple(torch.from_numpy(np.require(x, requirements=["C", "W"])) for x in gradients)


class _Pushforward(_FirstOrder):
    @staticmethod
    def forward(ctx: Any, op: Any, *tensors: Any) -> tuple[Any, ...]:
        ctx.op_name, count = op.call.op.name, len(tensors) // 2
        tangents = {n: _array(x) for n, x in enumerate(tensors[:count]) if x is not None}
        moved = op.call.jvp(tangents, list(map(_array, tensors[count:])))
        return tuple(_tensor(x) if has else None for x, has in zip(moved, op.inexact, strict=True))


def apply(op: Wrapped, arguments: dict[str, Any]) -> Any:
    call, tensors = Call.split(op, arguments, torch.is_tensor)
    for (name, *_), tensor in zip(call.paths, tensors, strict=True):
        if tensor.device.type != "cpu":
            raise ValueError(f"{op.name}: {name} is on {tensor.device}, and the op runs on the CPU")
        if tensor.dtype is torch.bfloat16 or tensor.layout is not torch.strided:
            raise TypeError(f"{op.name}: {name} must be a dense tensor, of a dtype that NumPy has")
    active = [n for n, x in enumerate(tensors) if x.requires_grad and torch.is_grad_enabled()]
    call.refuse_params(active, "detach it")
    outputs = _Op.apply(call, active, *tensors)
    return call.joined(outputs)
