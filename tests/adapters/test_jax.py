"""`to_jax`, judged by JAX's own checker and its own ops."""

import numpy as np
import pytest
from adapter_calls import CALLS, arguments, module

from vjpgen.adapters import to_jax

jax = pytest.importorskip("jax")
check_grads = pytest.importorskip("jax.test_util").check_grads
jnp = jax.numpy


@pytest.fixture
def doubles():
    with jax.enable_x64():
        yield


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("name", CALLS)
def test_check_grads_passes_in_both_modes(doubles, name, wrap):
    op, (call, arrays) = to_jax(module(name)), arguments(name)
    check_grads(wrap(lambda *x: call(op, *x)), tuple(map(jnp.asarray, arrays)), order=1)


def test_a_complex_gradient_follows_jaxs_convention():
    z = jnp.array([1 + 2j, -0.5j])
    ours, theirs = (
        jax.grad(lambda z, f=f: abs(f(z)).sum())(z) for f in (to_jax(module("sin")), jnp.sin)
    )
    assert ours.dtype == jnp.complex64
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    "transform",
    [
        jax.jacfwd,
        jax.jacrev,
        lambda f: jax.jit(jax.vmap(jax.grad(lambda x: f(x)[0]), in_axes=1)),
        lambda f: jax.grad(lambda x: jax.checkpoint(jax.vmap(f))(x)[0, 1]),
        lambda f: jax.grad(lambda x: jax.lax.scan(lambda y, _: (f(y), 0), x, length=2)[0][0, 0]),
    ],
)
def test_it_composes_with_the_transformations(transform):
    op, x = to_jax(module("softmax")), jnp.array([[0.0, 1.0, 3.0], [2.0, -1.0, 0.5]])
    ours = transform(lambda x: op(x, axis=-1))(x)
    np.testing.assert_allclose(ours, transform(jax.nn.softmax)(x), atol=1e-6)


def test_a_param_may_be_traced_but_not_differentiated():
    op, x = to_jax(module("leaky_relu")), jnp.array(-2.0, jnp.float32)
    assert jax.jit(jax.value_and_grad(op))(x, 0.5) == (-1, 0.5)
    with pytest.raises(ValueError, match="no gradient for negative_slope"):
        jax.grad(op, argnums=1)(x, 0.5)


@pytest.mark.parametrize("inner", [jax.grad, jax.jacfwd])
def test_a_second_derivative_is_an_error_and_not_a_zero(inner):
    with pytest.raises(NotImplementedError, match="exp: to_jax gives first derivatives only"):
        jax.grad(inner(to_jax(module("exp"))))(1.0)
