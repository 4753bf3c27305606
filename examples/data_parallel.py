"""One gradient, summed over shards of the data on a local Dask cluster."""

import numpy as np
from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_digits

import vjpgen

from .digits_network import Parameters, initial_parameters, loss


def gradients(shards: int = 6) -> tuple[Parameters, Parameters]:
    """Return the gradient from the cluster, and the one from this process alone."""
    images, labels = load_digits(return_X_y=True)
    model, params = vjpgen.compile(loss), initial_parameters(np.random.default_rng(0))
    pieces = np.array_split(np.arange(len(labels)), shards)
    cluster = LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None)
    with cluster, Client(cluster) as client:
        # The model travels as its source, so the workers compile nothing.
        futures = [client.submit(model.grad, params, images[x] / 16, labels[x]) for x in pieces]
        parts = client.gather(futures)
    weights = [len(piece) / len(labels) for piece in pieces]
    together = {name: np.average([x[name] for x in parts], 0, weights) for name in params}
    return together, model.grad(params, images / 16, labels)


if __name__ == "__main__":
    together, alone = gradients()
    print(f"Largest difference: {max(np.abs(together[x] - alone[x]).max() for x in alone):.1e}")
