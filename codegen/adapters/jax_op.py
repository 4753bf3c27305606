"""A module as a function that JAX can differentiate, compile and map, through callbacks.

Its tangent is a linear primitive, which evaluates by `jvp` and transposes to `backward`. JAX's
transpose is plain and vjpgen's is the conjugate one, so both ends of `backward` are conjugated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .calls import Call, Pullback, Wrapped
from .chance import next_seed
from .jax_effect import on_each_run, on_each_step
from .stand_ins import Type, conformed, output_types
from .trees import leaves


@dataclass(frozen=True, eq=False)
class _Typed:
    """A call, with whether each of its arrays is a Python number, and the type of each output."""

    call: Call
    weak: list[bool]
    outputs: list[Any]
    pullback: Pullback | None

    @property
    def inexact(self) -> list[int]:
        return [n for n, x in enumerate(self.outputs) if jnp.issubdtype(x.dtype, jnp.inexact)]


def _is_traced(array: Any) -> bool:
    return isinstance(array, jax.core.Tracer)


def _values(arrays: Sequence[Any], weak: Sequence[bool]) -> list[Any]:
    return [np.asarray(x).item() if y else np.asarray(x) for x, y in zip(arrays, weak, strict=True)]


def _type(array: Any) -> Any:
    return jax.ShapeDtypeStruct(array.shape, jax.dtypes.canonicalize_dtype(array.dtype))


def _refuse_second_order(call: Call) -> NoReturn:
    raise NotImplementedError(f"{call.op.name}: to_jax gives first derivatives only")


def _on_host(
    call: Call, function: Callable[..., Any], types: Sequence[Any], *arrays: Any
) -> list[Any]:
    def run(*given: Any) -> list[Any]:
        return conformed(call.op.name, function(*map(np.asarray, given)), types)

    if not any(map(_is_traced, arrays)):
        return list(map(jnp.asarray, run(*arrays)))
    callback = jax.custom_jvp(
        lambda *given: jax.pure_callback(run, list(types), *given, vmap_method="sequential")
    )
    callback.defjvp(lambda *_: _refuse_second_order(call))
    return list(callback(*arrays))


def _forward(call: Call, weak: Sequence[bool], *arrays: Any) -> list[Any]:
    def forward(values: Sequence[Any]) -> list[Any]:
        return call.forward(_values(values, weak))

    if not any(map(_is_traced, arrays)):
        return list(map(jnp.asarray, forward(arrays)))
    known = [Type(x.shape, x.dtype) if _is_traced(x) else x for x in arrays]
    types, varies = output_types(forward, known, call.op.may_hang)
    # JAX drops a call whose outputs are empty or not read, and with it the check of their types.
    doubtful = varies or any(0 in x.shape or x.dtype.kind not in "fc" for x in types)
    types = [*map(_type, types), _type(np.True_)]
    *outputs, has_run = _on_host(call, lambda *x: [*forward(x), True], types, *arrays)
    if doubtful:
        on_each_run(lambda: np.zeros(2, np.int32), has_run)
    return outputs


_tangent = Primitive("vjpgen_tangent")  # takes the arrays, and then the tangents of those active
_tangent.multiple_results = True


def _evaluate(*arrays: Any, typed: _Typed, active: tuple[int, ...]) -> list[Any]:
    count = len(typed.weak)

    def push(*given: Any) -> list[Any]:
        tangents = dict(zip(active, given[count:], strict=True))
        moved = typed.call.jvp(tangents, _values(given[:count], typed.weak))
        return [moved[n] for n in typed.inexact]

    return _on_host(typed.call, push, [typed.outputs[n] for n in typed.inexact], *arrays)


def _abstract(*arrays: Any, typed: _Typed, active: tuple[int, ...]) -> list[Any]:
    types = (typed.outputs[n] for n in typed.inexact)
    return [jax.core.ShapedArray(x.shape, x.dtype) for x in types]


def _transpose(g: Sequence[Any], *arrays: Any, typed: _Typed, active: tuple[int, ...]) -> list[Any]:
    count = len(typed.weak)
    given = {n: x for n, x in zip(typed.inexact, g, strict=True) if type(x) is not ad.Zero}
    if not given:
        return [None] * len(arrays)

    def pull(*values: Any) -> list[Any]:
        cotangents = dict(zip(given, map(np.conj, values[count:]), strict=True))
        flat = [cotangents.get(n) for n in range(len(typed.outputs))]
        if typed.pullback:
            return list(map(np.conj, typed.pullback(flat)))
        gradients = typed.call.backward(flat, _values(values[:count], typed.weak), active)
        return list(map(np.conj, gradients))

    primals = list(map(jnp.asarray, arrays[:count]))
    types = [_type(primals[n]) for n in active]
    gradients = _on_host(typed.call, pull, types, *primals, *given.values())
    pairs = zip(gradients, arrays[count:], strict=True)
    return [None] * count + [x if ad.is_undefined_primal(y) else None for x, y in pairs]


def _batch(arrays: Sequence[Any], axes: Sequence[int | None], **params: Any) -> tuple[Any, Any]:
    pairs = enumerate(zip(arrays, axes, strict=True))
    mapped = {n: jnp.moveaxis(x, axis, 0) for n, (x, axis) in pairs if axis is not None}

    def one(items: dict[int, Any]) -> Any:
        return _tangent.bind(*(items.get(n, x) for n, x in enumerate(arrays)), **params)

    results = jax.lax.map(one, mapped)
    return results, [0] * len(results)


_tangent.def_impl(_evaluate)
_tangent.def_abstract_eval(_abstract)
mlir.register_lowering(_tangent, mlir.lower_fun(_evaluate, multiple_results=True))
ad.primitive_transposes[_tangent] = _transpose
ad.primitive_jvps[_tangent] = lambda *_, typed, active: _refuse_second_order(typed.call)
batching.primitive_batchers[_tangent] = _batch


def apply(op: Wrapped, arguments: dict[str, Any]) -> Any:
    given = [x for x in leaves(arguments).values() if isinstance(x, jax.Array)]
    call, arrays = Call.split(
        op,
        arguments,
        lambda x: isinstance(x, jax.Array),
        draw=lambda generator: on_each_step(partial(next_seed, generator), *given),
        is_traced=lambda: _is_traced(on_each_run(partial(next_seed, 0), *given)),
    )
    weak = [not x.ndim and jax.typeof(x).weak_type for x in arrays]
    if not any(map(_is_traced, arrays)):
        return call.joined(_forward(call, weak, *arrays))
    call.copy_data()
    flat = jax.custom_jvp(lambda *x: _forward(call, weak, *x))

    def flat_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
        moving = (n for n, x in enumerate(tangents) if not isinstance(x, SymbolicZero))
        active = tuple(n for n in moving if tangents[n].dtype != jax.dtypes.float0)
        call.refuse_params(active, "pass it through jax.lax.stop_gradient")
        if op.is_rule or any(map(_is_traced, primals)):
            outputs, pullback = flat(*primals), None
        else:  # which holds what the function drew, and the globals that it read
            results, pullback = call.vjp(_values(primals, weak), active)
            outputs = list(map(jnp.array, results))
        typed = _Typed(call, weak, list(map(_type, outputs)), pullback)
        push = partial(_tangent.bind, typed=typed, active=active)
        moved = dict(
            zip(typed.inexact, push(*primals, *(tangents[n] for n in active)), strict=True)
        )
        still = (np.zeros(x.shape, jax.dtypes.float0) for x in outputs)
        return outputs, [moved.get(n, zeros) for n, zeros in enumerate(still)]

    flat.defjvp(flat_jvp, symbolic_zeros=True)
    return call.joined(flat(*arrays))
