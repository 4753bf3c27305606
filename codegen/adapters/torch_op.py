"""A module as a custom op of PyTorch, whose complex convention is vjpgen's.

One operator, `vjpgen::call`, runs NumPy code on a list of tensors, so every tracer records it. An
operator cannot take a Python object, so it takes the key of a `_Kernel`.
"""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from ..support.arrays import Array
from .calls import Call, Pullback, Wrapped
from .chance import is_generator, next_seed
from .stand_ins import Type, conformed, output_types
from .trees import leaves

_KERNELS: WeakValueDictionary[str, "_Kernel"] = WeakValueDictionary()
_PROCESS, _SERIAL = uuid.uuid4().hex, itertools.count()
_TRACED: list["_Kernel"] = []  # a graph holds only their keys


def _is_traced() -> bool:
    return bool(torch.jit.is_tracing() or torch.compiler.is_compiling() or get_proxy_mode())


@contextmanager
def _unseen_by_jit() -> Iterator[None]:
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)


def _has_saved_tensor_hooks() -> bool:
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks(""):
            return False
    except RuntimeError:
        return True


def _type(tensor: Any) -> Type:
    return Type(tuple(map(int, tensor.shape)), np.dtype(str(tensor.dtype).removeprefix("torch.")))


class _Kernel:
    """NumPy code, and the types that it gives for those that it takes. A `call` has derivatives."""

    def __init__(
        self,
        name: str,
        run: Callable[[list[Array]], Sequence[Any]],
        types: Callable[[tuple[Type, ...]], Sequence[Type]],
        call: Call | None = None,
    ) -> None:
        self.name, self.run, self.types, self.call = name, run, types, call
        self.promised: dict[tuple[Type, ...], Sequence[Type]] = {}
        self.is_baked = False  # whether a graph relies on the types that it first gave
        self.key = f"{name} {_PROCESS} {next(_SERIAL)}"
        _KERNELS[self.key] = self

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *tensors: Any) -> list[Any]:
        if torch.jit.is_tracing():  # it traces twice, and wants no two keys; it can hold an object
            return list(_Op.apply(self, None, *tensors))
        if _is_traced():
            _TRACED.append(self)
            self.is_baked = True
        return list(torch.ops.vjpgen.call(self.key, list(tensors)))


def _kernel(key: str) -> _Kernel:
    if key not in _KERNELS:
        raise RuntimeError(
            f"{key.split()[0]}: to_torch's op runs only in the process that traced it"
        )
    return _KERNELS[key]


def _on_cpu(key: str, tensors: Sequence[Any]) -> list[Any]:
    kernel = _kernel(key)
    results = kernel.run([x.numpy(force=True) for x in tensors])
    if kernel.is_baked or kernel.promised:
        seen = [Type(x.shape, x.dtype) for x in map(np.asarray, results)]
        types = kernel.promised.setdefault(tuple(map(_type, tensors)), seen)
        results = conformed(kernel.name, results, types)
    # Copies: a result may be a view that PyTorch knows nothing of.
    return [torch.from_numpy(np.array(x, order="C")) for x in results]


def _fake(key: str, tensors: Sequence[Any]) -> list[Any]:
    kernel, given = _kernel(key), tuple(map(_type, tensors))
    if given not in kernel.promised:
        kernel.promised[given] = kernel.types(given)
    return [
        torch.empty(x.shape, dtype=getattr(torch, x.dtype.name)) for x in kernel.promised[given]
    ]


def _with_autograd(key: str, tensors: Sequence[Any]) -> list[Any]:
    active = [n for n, x in enumerate(tensors) if x.requires_grad and torch.is_grad_enabled()]
    return list(_Op.apply(_kernel(key), active, *tensors))


def _first_order(ctx: Any) -> Call:
    if ctx.kernel.call is None:
        raise NotImplementedError(f"{ctx.kernel.name}: to_torch gives first derivatives only")
    call: Call = ctx.kernel.call
    return call


def _keeps_pullback(op: Wrapped) -> bool:
    """A function's pullback holds what it drew, and the globals that it read.

    But no hook reaches that, so under hooks the gradient comes from the saved tensors if it can.
    """
    return not (op.is_rule or _is_traced()) and (op.may_draw or not _has_saved_tensor_hooks())


def _keeping(kernel: _Kernel, call: Call, active: list[int], kept: list[Pullback]) -> _Kernel:
    def run(values: list[Array]) -> list[Array]:
        outputs, pullback = call.vjp(values, active)
        kept.append(pullback)
        return outputs

    keeping = _Kernel(kernel.name, run, kernel.types)
    keeping.promised = kernel.promised
    return keeping


class _Op(torch.autograd.Function):  # type: ignore[misc]
    """A derivative's kernel takes the op's inputs too, so a second one is an error and not 0."""

    @staticmethod
    def forward(
        ctx: Any, kernel: _Kernel, active: list[int] | None, *tensors: Any
    ) -> tuple[Any, ...]:
        if active is None:
            active = [n for n, x in enumerate(ctx.needs_input_grad[2:]) if x]
        ctx.kernel, ctx.active, ctx.kept = kernel, active, []
        if kernel.call and active:
            kernel.call.refuse_params(active, "detach it")
            if _keeps_pullback(kernel.call.op):
                kernel = _keeping(kernel, kernel.call, active, ctx.kept)
        with torch._C._AutoDispatchBelowAutograd(), _unseen_by_jit():
            results = torch.ops.vjpgen.call(kernel.key, list(tensors))
        ctx.dtypes = [x.dtype for x in results]
        ctx.inexact = [n for n, x in enumerate(results) if x.is_floating_point() or x.is_complex()]
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.mark_non_differentiable(*(x for n, x in enumerate(results) if n not in ctx.inexact))
        ctx.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *g: Any) -> tuple[Any, ...]:
        call, tensors, active, kept = _first_order(ctx), ctx.saved_tensors, ctx.active, ctx.kept
        given = [n for n, x in enumerate(g) if x is not None]
        count, places, gradients = len(tensors), range(len(g)), {}

        def pull(values: list[Array]) -> list[Array]:
            flat = list(map(dict(zip(given, values[count:], strict=True)).get, places))
            return kept[0](flat) if kept else call.backward(flat, values[:count], active)

        if given:
            kernel = _Kernel(call.op.name, pull, lambda types: [types[n] for n in active])
            gradients = dict(zip(active, kernel(*tensors, *(g[n] for n in given)), strict=True))
        return None, None, *map(gradients.get, range(count))

    @staticmethod
    def jvp(ctx: Any, _kernel: None, _active: None, *tangents: Any) -> tuple[Any, ...]:
        call, inexact, count = _first_order(ctx), ctx.inexact, len(tangents)
        moving = [n for n, x in enumerate(tangents) if x is not None]
        call.refuse_params(moving, "detach it")

        def push(values: list[Array]) -> list[Any]:
            moved = call.jvp(dict(zip(moving, values[count:], strict=True)), values[:count])
            return [moved[n] for n in inexact]

        whole = ctx.kernel
        kernel = _Kernel(whole.name, push, lambda x: [whole.types(x[:count])[n] for n in inexact])
        moved = kernel(*ctx.saved_tensors, *(tangents[n] for n in moving))
        found = {n: x.to(ctx.dtypes[n]) for n, x in zip(inexact, moved, strict=True)}
        return tuple(map(found.get, range(len(ctx.dtypes))))


_LIBRARY = torch.library.Library("vjpgen", "FRAGMENT")
_LIBRARY.define("call(str key, Tensor[] tensors) -> Tensor[]")
# Dynamo would rewrite the NumPy code in PyTorch's terms, which differ.
_LIBRARY.impl("call", torch.compiler.disable(_on_cpu), "CompositeExplicitAutograd")
_LIBRARY.impl("call", torch.compiler.disable(_with_autograd), "Autograd")
torch.library.register_fake("vjpgen::call", _fake, lib=_LIBRARY)


def _apply(op: Wrapped, arguments: dict[str, Any]) -> Any:
    given = leaves(arguments)
    tensors = {path: x for path, x in given.items() if torch.is_tensor(x)}
    for (name, *_), tensor in tensors.items():
        if tensor.device.type != "cpu":
            raise ValueError(f"{op.name}: {name} is on {tensor.device}, and the op runs on the CPU")
        if tensor.dtype is torch.bfloat16 or tensor.layout is not torch.strided:
            raise TypeError(f"{op.name}: {name} must be a dense tensor, of a dtype that NumPy has")
    is_recomputed = torch._C._current_graph_task_id() >= 0  # a forward inside a backward
    if is_recomputed and any(map(is_generator, given.values())):
        raise ValueError(
            f"{op.name}: a checkpoint cannot rewind a NumPy generator, so it would draw other "
            "random numbers, such as another dropout mask; pass a seed as rng"
        )

    def draw(generator: Any) -> Any:
        if generator is None:  # PyTorch's own generator, which a checkpoint does rewind
            return torch.randint(2**31, (2,), dtype=torch.int32)
        like = Type((2,), np.dtype(np.int32))
        kernel = _Kernel(op.name, lambda _: [next_seed(generator)], lambda _: [like])
        return kernel(*(x.detach() for x in tensors.values()))[0]

    call, arrays = Call.split(op, arguments, torch.is_tensor, draw, _is_traced)
    if is_recomputed and op.may_draw and not _is_traced():
        values = [x.numpy(force=True) for x in arrays]
        call.repeated(lambda: call.forward(values), values)
    if _is_traced() or (torch.is_grad_enabled() and any(x.requires_grad for x in arrays)):
        call.copy_data()
    kernel = _Kernel(
        op.name, call.forward, lambda x: output_types(call.forward, x, op.may_hang)[0], call
    )
    return call.joined(kernel(*arrays))


def as_op(op: Wrapped) -> Callable[..., Any]:
    return op.as_function(torch.compiler.disable(_apply))
