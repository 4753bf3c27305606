"""The loop models as a user of JAX writes them: scans, and pairs as whole arrays."""

import importlib
from collections.abc import Callable
from typing import Any

jax, jnp = map(importlib.import_module, ("jax", "jax.numpy"))


def garch(theta: Any, returns: Any) -> Any:
    omega, alpha, beta = theta

    def trip(variance: Any, pair: Any) -> Any:
        variance = omega + alpha * pair[0] ** 2 + beta * variance
        return variance, 0.5 * (jnp.log(variance) + pair[1] ** 2 / variance)

    return jax.lax.scan(trip, jnp.var(returns), (returns[:-1], returns[1:]))[1].sum()


def runge_kutta(rates: Any, counts: Any, dt: float) -> Any:
    def slope(state: Any) -> Any:
        hares, lynxes = state
        meetings = hares * lynxes
        return jnp.array(
            [rates[0] * hares - rates[1] * meetings, rates[2] * meetings - rates[3] * lynxes]
        )

    def trip(state: Any, counted: Any) -> Any:
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        k4 = slope(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return state, jnp.sum((state - counted) ** 2)

    return jax.lax.scan(trip, counts[0], counts[1:])[1].sum()


def hidden_markov(transition: Any, emissions: Any) -> Any:
    def trip(belief: Any, emission: Any) -> Any:
        belief = (belief @ transition) * emission
        return belief / belief.sum(), jnp.log(belief.sum())

    return -jax.lax.scan(trip, jnp.ones(len(transition)) / len(transition), emissions)[1].sum()


def heat(diffusivity: Any, initial: Any, measured: Any, steps: int) -> Any:
    def trip(u: Any, _: None) -> Any:
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        return u.at[1:-1, 1:-1].add(diffusivity * curvature), None

    return jnp.sum((jax.lax.scan(trip, initial, length=steps)[0] - measured) ** 2)


def kalman(A: Any, H: Any, Q: Any, R: Any, observations: Any) -> Any:
    def trip(state: Any, y: Any) -> Any:
        mean, P = A @ state[0], A @ state[1] @ A.T + Q
        residual, S = y - H @ mean, H @ P @ H.T + R
        gain = jnp.linalg.solve(S, H @ P).T
        surprise = jnp.linalg.slogdet(S)[1] + residual @ jnp.linalg.solve(S, residual)
        return (mean + gain @ residual, P - gain @ H @ P), 0.5 * surprise

    return jax.lax.scan(trip, (jnp.zeros(len(A)), jnp.eye(len(A))), observations)[1].sum()


def lennard_jones(atoms: Any) -> Any:
    squares = jnp.sum((atoms[:, None] - atoms) ** 2, axis=-1)
    attraction = jnp.tril(1 / (squares + jnp.eye(len(atoms))) ** 3, -1)
    return jnp.sum(4 * (attraction**2 - attraction))


def value_and_grad(name: str, arguments: tuple[Any, ...]) -> Callable[[], Any]:
    """Under `jit`, and waiting for its results."""
    jax.config.update("jax_enable_x64", True)
    counts = [i for i, x in enumerate(arguments) if type(x) is int]
    both = jax.jit(jax.value_and_grad(globals()[name]), static_argnums=counts)
    return lambda: jax.block_until_ready(both(*arguments))
