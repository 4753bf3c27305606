"""`to_jax` where JAX does not know the values: output types, random draws and several outputs."""

import numpy as np
import pytest
import scipy.linalg
from adapter_calls import RANDOM, compiled, dropped_by, module, noisy, random_op
from rightness import right

from vjpgen.adapters import to_jax

jax = pytest.importorskip("jax")
jnp = jax.numpy

TURN = np.array([[0.5, -1.0], [2.0, 0.25]], np.float32)
ONES = np.ones(64, np.float32)


def scanned(f):
    return lambda x: jax.lax.scan(lambda _, row: (0, f(row)), 0, x[None])[1][0]


def mapped(f):
    return lambda x: jax.vmap(f)(x[None])[0]


TRACERS = [jax.jit, jax.checkpoint, scanned, mapped]


@pytest.mark.parametrize("trace", TRACERS)
@pytest.mark.parametrize("matrix", [TURN, np.abs(TURN)], ids=["complex", "real"])
def test_eigenvalues_keep_their_imaginary_parts(trace, matrix):
    def through(eigvals):
        return jax.value_and_grad(lambda a: jnp.sum(eigvals(a).imag ** 2 + eigvals(a).real ** 3))

    ours = through(trace(to_jax(module("eigvals"))))(jnp.asarray(matrix))
    right(ours, through(jnp.linalg.eigvals)(matrix), rtol=1e-4, atol=1e-5)


def test_the_root_of_a_negative_eigenvalue_is_imaginary():
    a = np.diag([4.0, -9.0])
    right(jax.jit(to_jax(module("sqrtm")))(a), scipy.linalg.sqrtm(a), atol=1e-5)


def negatives(x):
    return x[x < 0]


def large(x):
    return x[x > 9]


def turned_if_large(x):
    return x * 1j if x[0] > 9 else x


def newton(x):
    y = x
    while np.max(np.abs(y * y - x)) > 1e-4:
        y = (y + x / y) / 2
    return y


@pytest.mark.parametrize(
    ("function", "cause"), [(negatives, "shape"), (large, "shape"), (turned_if_large, "dtype")]
)
def test_a_type_that_was_guessed_wrong_is_refused(function, cause):
    op, x = to_jax(compiled(function)), jnp.array([10.0, -1.0, 20.0])
    right(op(x), function(np.asarray(x)))
    with pytest.raises(Exception, match=f"Its {cause} depends on the values"):
        jax.block_until_ready(jax.jit(lambda x: op(x).sum())(x))
        jax.effects_barrier()


def test_a_loop_is_not_run_on_values_that_it_was_not_written_for():
    right(jax.jit(to_jax(compiled(newton)))(jnp.array([4.0, 9.0])), [2, 3], rtol=1e-4)


@pytest.mark.parametrize("trace", [jax.jit, jax.checkpoint, jax.vmap])
def test_several_outputs_keep_their_names(trace):
    out = trace(to_jax(module("eigh")))(jnp.array([[[2.0, 1.0], [1.0, 2.0]]]))
    right((out.eigenvalues, abs(out[1])), ([[1, 3]], np.full((1, 2, 2), 0.5**0.5)), rtol=1e-5)


def with_none(x):
    return None, 2 * x


def test_an_output_may_be_none():
    op = jax.jit(to_jax(compiled(with_none)))
    assert jax.jvp(op, (1.0,), (3.0,)) == ((None, 2), (None, 6))
    assert jax.grad(lambda x: op(x)[1])(1.0) == 2


@pytest.mark.parametrize("rows", [2, 3])
def test_outputs_may_be_integers_or_empty(rows):
    a, b = np.vander([1.0, 2.0, 4.0], 2)[:rows], np.array([1.0, 0.0, 2.0])[:rows]
    right(jax.jit(to_jax(module("lstsq")))(a, b), np.linalg.lstsq(a, b), atol=1e-5)


def output_and_gradient(f):
    def both(x):
        out, pullback = jax.vjp(f, x)
        return out, pullback(jnp.ones_like(x))[0]

    return both


def output_and_tangent(f):
    return lambda x: jax.jvp(f, (x,), (jnp.ones_like(x),))


WAYS = {
    "eager": output_and_gradient,
    "eager jvp": output_and_tangent,
    "jit": lambda f: jax.jit(output_and_gradient(f)),
    "jit jvp": lambda f: jax.jit(output_and_tangent(f)),
    "inner jit": lambda f: output_and_gradient(jax.jit(f)),
    "checkpoint": lambda f: jax.jit(output_and_gradient(jax.checkpoint(f))),
    "scan": lambda f: jax.jit(output_and_gradient(scanned(f))),
}


@pytest.mark.parametrize(
    ("name", "way"),
    [(x, y) for x in RANDOM for y in WAYS if x == "unseeded" or y in ("eager jvp", "checkpoint")]
    + [("compiled noise", "eager"), ("compiled unseeded", "eager")],
)
def test_a_derivative_has_the_draws_of_its_call_and_the_next_call_has_others(name, way):
    both = WAYS[way](random_op(to_jax, name))
    (first, derivative), (second, _) = both(jnp.asarray(ONES)), both(jnp.asarray(ONES))
    right(derivative, first)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("each", [jax.vmap, lambda f: lambda x: jax.lax.map(f, x)])
def test_each_item_has_a_mask_of_its_own(each):
    out, gradient = output_and_gradient(each(random_op(to_jax, "unseeded")))(jnp.ones((2, 64)))
    right(gradient, out)
    assert not np.array_equal(*out)


def test_steps_on_the_same_array_have_masks_of_their_own_and_the_gradient_of_those():
    op = random_op(to_jax, "unseeded")
    out, pullback = jax.vjp(lambda x: jax.lax.map(lambda _: op(x), ONES[:2]), jnp.asarray(ONES))
    right(pullback(jnp.ones_like(out))[0], out.sum(0))
    assert not np.array_equal(*out)


@pytest.mark.parametrize("way", ["jit", "eager jvp"])
def test_draws_that_cannot_be_made_again_are_refused(way):
    with pytest.raises(Exception, match="another dropout mask"):
        jax.block_until_ready(WAYS[way](random_op(to_jax, "compiled unseeded"))(jnp.ones(3)))


def test_a_seed_or_a_generator_gives_the_draws_that_it_gives_numpy():
    dropout, x = module("dropout"), jnp.asarray(ONES)
    expected = dropout.forward(ONES, rng=7)
    right(jax.jit(to_jax(dropout))(x, rng=jnp.uint32(7)), expected)
    right(jax.jit(to_jax(compiled(dropped_by)))(x, jnp.uint32(7)), expected)
    ours, theirs = np.random.default_rng(1), np.random.default_rng(1)
    right(jax.jit(lambda x: to_jax(dropout)(x, rng=ours))(x), dropout.forward(ONES, rng=theirs))
    right(jax.grad(lambda x: to_jax(compiled(noisy))(x, ours).sum())(x), noisy(ONES, theirs))
    assert ours.random() == theirs.random()


def test_a_numpy_argument_may_be_reused_before_the_backward():
    batch = np.array([2.0, 3.0], np.float32)
    _, pullback = jax.vjp(lambda x: to_jax(module("multiply"))(x, batch), jnp.ones(2))
    batch[:] = 0
    right(pullback(jnp.ones(2))[0], [2, 3])
