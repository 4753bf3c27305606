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

from .calls import Call, Wrapped

_STAND_INS = (0.5, 1.0, 2.0)


@dataclass(frozen=True, eq=False)
class _Typed:
    """A call, with whether each of its arrays is a Python number, and the type of each output."""

    call: Call
    weak: list[bool]
    outputs: list[Any]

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
        results = function(*map(np.asarray, given))
        return [np.asarray(x, like.dtype) for x, like in zip(results, types, strict=True)]

    if not any(map(_is_traced, arrays)):
        return list(map(jnp.asarray, run(*arrays)))
    callback = jax.custom_jvp(
        lambda *given: jax.pure_callback(run, list(types), *given, vmap_method="sequential")
    )
    callback.defjvp(lambda *_: _refuse_second_order(call))
    return list(callback(*arrays))


def _stand_in(array: Any, fill: float) -> Any:
    """Values that most ops accept: matrices are positive definite, and the first index is 0."""
    if not _is_traced(array):
        return array
    value = np.full(array.shape, fill)
    if array.ndim > 1 and jnp.issubdtype(array.dtype, jnp.inexact):
        value += np.eye(*array.shape[-2:]) / 4
    return value.astype(array.dtype)


def _output_types(call: Call, arrays: Sequence[Any], weak: Sequence[bool]) -> list[Any]:
    """JAX asks for them before the values are known, so the op is run once on others."""
    errors = []
    for fill in _STAND_INS:
        try:
            with np.errstate(all="ignore"):
                stand_ins = _values([_stand_in(x, fill) for x in arrays], weak)
                return list(map(_type, call.forward(stand_ins)))
        except (ValueError, TypeError, IndexError, ArithmeticError) as error:
            errors.append(error)
    errors[0].add_note("JAX is tracing this call, so it ran on stand-ins; make params static.")
    raise errors[0]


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
        gradients = typed.call.backward(flat, _values(values[:count], typed.weak), active)
        return [np.conj(x) for x in gradients]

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
    call, arrays = Call.split(op, arguments, lambda x: isinstance(x, jax.Array))
    weak = [not x.ndim and jax.typeof(x).weak_type for x in arrays]
    if not any(map(_is_traced, arrays)):
        return call.joined([*map(jnp.asarray, call.forward(_values(arrays, weak)))])

    @jax.custom_jvp  # type: ignore[untyped-decorator]
    def flat(*given: Any) -> list[Any]:
        if not any(map(_is_traced, given)):
            return [*map(jnp.asarray, call.forward(_values(given, weak)))]
        types = _output_types(call, given, weak)
        return _on_host(call, lambda *x: call.forward(_values(x, weak)), types, *given)

    def flat_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
        moving = (n for n, x in enumerate(tangents) if not isinstance(x, SymbolicZero))
        active = tuple(n for n in moving if tangents[n].dtype != jax.dtypes.float0)
        call.refuse_params(active, "pass it through jax.lax.stop_gradient")
        outputs = flat(*primals)
        typed = _Typed(call, weak, list(map(_type, outputs)))
        push = partial(_tangent.bind, typed=typed, active=active)
        moved = dict(
            zip(typed.inexact, push(*primals, *(tangents[n] for n in active)), strict=True)
        )
        still = (np.zeros(x.shape, jax.dtypes.float0) for x in outputs)
        return outputs, [moved.get(n, zeros) for n, zeros in enumerate(still)]

    flat.defjvp(flat_jvp, symbolic_zeros=True)
    outputs = flat(*arrays)
    return call.joined(outputs)
