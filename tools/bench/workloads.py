"""All the rows; those of einsum, solves and whole functions are written here."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import vjpgen

from . import layers, objectives
from .rows import Array, Function, Maker, Workload


def _solver(make: Maker, op: str) -> Function:
    vjp = make.vjp_of(op)
    return lambda a, b: vjp(a, b, lower=True)


def einsums(make: Maker) -> Iterator[Workload]:
    anp = make.anp
    n, rank = (512, 32) if make.large else (8, 4)
    heads = (4, 8, 128, 64) if make.large else (2, 2, 4, 8)
    a, b, c, d = (128, 64, 128, 128) if make.large else (4, 3, 5, 6)
    # autograd's einsum never calls BLAS, so it gets the products written out.
    equations: list[tuple[str, list[Array], Function]] = [
        ("ij,jk->ik", make.normal((n, n), (n, n)), anp.matmul),
        ("bhqd,bhkd->bhqk", make.normal(heads, heads), lambda q, k: q @ anp.swapaxes(k, 2, 3)),
        (
            "ij,jk,kl->il",
            make.normal((n, rank), (rank, n), (n, n)),
            lambda u, v, w: u @ (v @ w),
        ),
        ("abc,cd->ad", make.normal((a, b, c), (c, d)), lambda x, w: anp.sum(x, 1) @ w),
    ]
    for equation, inputs, written_out in equations:
        yield Workload(
            f"einsum `{equation}`",
            inputs,
            partial(make.vjp_of("einsum"), equation),
            partial(make.torch.einsum, equation),
            partial(make.jax.numpy.einsum, equation),
            written_out,
        )


def solves(make: Maker) -> Iterator[Workload]:
    single, batched = ((1024, 64), (1024, 16, 4)) if make.large else ((8, 2), (4, 4, 2))
    autograd = importlib.import_module("autograd.scipy.linalg")
    for name, shape in [("solve_triangular", single), ("solve_triangular, batched", batched)]:
        size = shape[-2]
        a, b = make.normal((*shape[:-1], size), shape)
        yield Workload(
            name,
            [np.tril(a / size + 2 * np.eye(size)).astype(make.dtype), b],
            _solver(make, "solve_triangular"),
            partial(make.torch.linalg.solve_triangular, upper=False),
            partial(make.jax.scipy.linalg.solve_triangular, lower=True),
            partial(autograd.solve_triangular, lower=True) if shape is single else None,
        )
    size, bands, sides = (2048, 4, 4) if make.large else (16, 3, 2)
    ab, b = make.normal((bands, size), (size, sides))
    ab /= 4 * bands
    ab[0] += 2
    yield Workload(
        "solve_banded_triangular",
        [ab, b],
        _solver(make, "solve_banded_triangular"),
        None,
        partial(_substitute, make),
        None,
    )


def functions(make: Maker) -> Iterator[Workload]:
    torch, jax, anp = make.torch, make.jax, make.anp
    batch, features, hidden, classes = (512, 784, 512, 10) if make.large else (16, 8, 16, 4)
    weights = make.normal((features, hidden), (hidden,), (hidden, classes), (classes,))
    targets = np.eye(classes, dtype=make.dtype)[make.rng.integers(classes, size=batch)]
    logsumexp = importlib.import_module("autograd.scipy.special").logsumexp

    def mlp(relu: Function, log_softmax: Function) -> Function:
        return lambda W1, b1, W2, b2, X, targets: (
            -(targets * log_softmax(relu(X @ W1 + b1) @ W2 + b2)).sum() / len(X)
        )

    yield Workload(
        "two-layer MLP loss",
        [x / len(x) ** 0.5 for x in weights],
        vjpgen.compile(objectives.mlp, ("W1", "b1", "W2", "b2"), target=make.target).value_and_grad,
        mlp(torch.relu, partial(torch.log_softmax, dim=1)),
        mlp(jax.nn.relu, jax.nn.log_softmax),
        mlp(partial(anp.maximum, 0), lambda x: x - logsumexp(x, axis=1, keepdims=True)),
        [*make.normal((batch, features)), targets],
    )
    count, size = (20_000, 100) if make.large else (100, 10)
    w, X, y = make.normal((size,), (count, size), (count,))
    yield Workload(
        "logistic loss",
        [w / size**0.5],
        vjpgen.compile(objectives.logistic, target=make.target).value_and_grad,
        lambda w, X, y: torch.nn.functional.softplus(-y * (X @ w)).mean(),
        lambda w, X, y: jax.numpy.logaddexp(0, -y * (X @ w)).mean(),
        lambda w, X, y: anp.mean(anp.logaddexp(0, -y * (X @ w))),
        [X, np.sign(y)],
    )
    rosenbrock = objectives.rosenbrock
    yield Workload(
        "Rosenbrock",
        make.normal((1_000_000 if make.large else 10,)),
        vjpgen.compile(rosenbrock, target=make.target).value_and_grad,
        rosenbrock,
        rosenbrock,
        rosenbrock,
        [],
    )


def _substitute(make: Maker, ab: Any, b: Any) -> Any:
    """JAX has no banded solver; this is forward substitution as a compiled loop."""
    jnp = make.jax.numpy
    bands, size = ab.shape
    rows = jnp.stack([jnp.pad(ab[k, : size - k], (k, 0)) for k in range(bands)], axis=1)

    def step(recent: Any, given: tuple[Any, Any]) -> tuple[Any, Any]:
        row, right = given
        x = (right - jnp.sum(row[1:, None] * recent, axis=0)) / row[0]
        return jnp.concatenate([x[None], recent[:-1]]), x

    return make.jax.lax.scan(step, jnp.zeros((bands - 1, b.shape[1]), b.dtype), (rows, b))[1]


def workloads(large: bool, target: str = "numpy") -> list[Workload]:
    """Large inputs are float32, and small ones float64."""
    make = Maker(large, target=target)
    families = (layers.row_wise, einsums, solves, layers.windows, layers.look_ups, functions)
    return [row for family in families for row in family(make)]
