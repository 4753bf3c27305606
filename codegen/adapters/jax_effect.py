"""A callback that JAX makes once in each run: it is never dropped, shared or made again.

`jax.checkpoint` refuses `io_callback`. It takes the effect of `jax.debug.callback`, and saves what
a primitive with that effect gives.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from ..support.arrays import Array, Shape

_Draw = Callable[[], Array]
_EFFECTS = jax.make_jaxpr(lambda: jax.debug.callback(lambda: None))().effects
_primitive = Primitive("vjpgen_on_each_run")


def on_each_run(draw: _Draw, *arrays: Any) -> Any:
    """The two int32 that `draw` gives. It follows the arrays, and is mapped when they are."""
    return _primitive.bind(*map(jax.lax.stop_gradient, arrays), draw=draw, batch=())


def on_each_step(draw: _Draw, *arrays: Any) -> Any:
    """The same, even in a `scan` that is differentiated, and whose steps pass the same arrays.

    JAX takes what follows from constants out of such a loop, but never the reading of a reference.
    """
    return on_each_run(draw, *arrays, _reference()[...])


@cache
def _reference() -> Any:
    with jax.core.eval_context():
        return jax.new_ref(jnp.zeros((), np.int32))


def _drawn(*_: Any, draw: _Draw, batch: Shape) -> Array:
    return np.array([draw() for _ in np.ndindex(batch)], np.int32).reshape(*batch, 2)


def _lowered(*arrays: Any, draw: _Draw, batch: Shape) -> Any:
    like = jax.ShapeDtypeStruct((*batch, 2), np.int32)
    return io_callback(lambda *_: _drawn(draw=draw, batch=batch), like, *arrays)


def _batched(arrays: Sequence[Any], axes: Sequence[Any], draw: _Draw, batch: Shape) -> Any:
    size = next(x.shape[axis] for x, axis in zip(arrays, axes, strict=True) if axis is not None)
    return _primitive.bind(*arrays, draw=draw, batch=(size, *batch)), 0


_primitive.def_impl(lambda *_, **params: jnp.asarray(_drawn(**params)))
_primitive.def_effectful_abstract_eval(
    lambda *_, draw, batch: (jax.core.ShapedArray((*batch, 2), np.int32), _EFFECTS)
)
mlir.register_lowering(_primitive, mlir.lower_fun(_lowered, multiple_results=False))
batching.primitive_batchers[_primitive] = _batched
