"""The functions and methods of installed packages, and guesses at the arguments that they take."""

import contextlib
import importlib
import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.linalg

# The modules that compute. Others read files, draw or download.
PACKAGES = {
    "scipy": """stats optimize linalg special signal spatial spatial.distance integrate interpolate
        ndimage fft constants cluster.vq""",
    "sklearn": """metrics metrics.pairwise preprocessing utils.extmath covariance linear_model
        gaussian_process gaussian_process.kernels decomposition discriminant_analysis mixture
        naive_bayes neural_network kernel_ridge kernel_approximation cross_decomposition""",
    "statsmodels": """discrete.discrete_model genmod.generalized_linear_model genmod.families.links
        genmod.families.family genmod.families.varfuncs regression.linear_model robust.norms
        robust.scale tools.eval_measures tsa.stattools tsa.tsatools stats.stattools
        stats.moment_helpers miscmodels.count duration.hazard_regression nonparametric.kernels""",
    "lmfit": "lineshapes",
    "filterpy": "kalman stats common gh discrete_bayes",
}
# No work on the compiler has been steered by these, so their figure says what to expect of others.
HELD_OUT = {
    "skimage": "color filters metrics exposure transform restoration",
    "astropy": "stats modeling.functional_models modeling.powerlaws convolution",
}
# A part of these results is arbitrary, and so has no derivative. The rest is checked.
_DETERMINED: dict[str, Callable[[Any], Any]] = {
    "scipy.linalg.cho_factor": lambda a: np.triu(scipy.linalg.cho_factor(a)[0]),
    "scipy.linalg.qr": lambda a: scipy.linalg.qr(a, mode="economic"),
    "scipy.linalg.svd": lambda a: scipy.linalg.svd(a, full_matrices=False),
}
_SKIPPED = ("plot", "show", "test", "print", "fit", "set_", "get_", "summary", "from_formula")
_COUNTS = {"n", "k", "m", "N", "order", "deg", "dim", "nlags", "maxlag", "num", "lag", "size"}
_SQUARE = {"cov", "P", "Q", "R", "F", "H", "S", "VI", "Sigma", "covariance", "precision", "C"}
_LABELS = {"y", "y_true", "labels", "endog", "y1"}
# How the first argument is drawn, and how the others are.
_PROFILES = [
    ("vector", "vector"),
    ("table", "table"),
    ("vector", "number"),
    ("square", "square"),
    ("short", "short"),
    ("square", "short"),
    ("table", "vector"),
    ("number", "number"),
    ("image", "image"),
    ("image", "number"),
]
_SHAPES = {"vector": (12,), "short": (3,), "table": (12, 3), "image": (8, 8, 3)}


@dataclass(frozen=True)
class Subject:
    """`make` gives the function, or the method of a new object."""

    name: str
    make: Callable[[], Any]


def _drawn(kind: str, rng: np.random.Generator) -> Any:
    if kind == "square":
        root = rng.uniform(-0.5, 0.5, (3, 3))
        return root @ root.T + 0.5 * np.eye(3)
    if kind == "labels":
        return np.arange(12) % 2 * 1.0
    return (
        float(rng.uniform(0.3, 0.8)) if kind == "number" else rng.uniform(0.1, 0.9, _SHAPES[kind])
    )


def guesses(function: Any) -> Iterator[dict[str, Any]]:
    """Values for the parameters that have no default, most of which the function will refuse."""
    parameters = inspect.signature(function).parameters.values()
    names = [x.name for x in parameters if x.kind < x.VAR_POSITIONAL and x.default is x.empty]
    labelled = [False, True] if _LABELS.intersection(names) else [False]
    for (first, other), has_labels in itertools.product(_PROFILES if names else (), labelled):
        rng, found = np.random.default_rng(0), dict[str, Any]()
        for place, name in enumerate(names):
            kind = "square" if name in _SQUARE else other if place else first
            kind = "labels" if has_labels and name in _LABELS else kind
            found[name] = 3 if name in _COUNTS else _drawn(kind, rng)
        yield found


def _object(kind: type) -> Any:
    """One of the class, given data and fitted if it is a model."""
    rng = np.random.default_rng(1)
    X, y = rng.uniform(0.1, 0.9, (12, 3)), _drawn("labels", rng)
    names = inspect.signature(kind).parameters
    if "endog" in names:
        return kind(y, X)
    if "dim_x" in names:
        return kind(3, 3)
    made = kind(3) if "n" in names and names["n"].default is names["n"].empty else kind()
    if not hasattr(made, "fit"):
        return made
    made.set_params(random_state=0) if "random_state" in names else None
    return made.fit(X, y + rng.normal(size=12) * hasattr(made, "score") * (not _classifies(made)))


def _classifies(model: Any) -> bool:
    return any("Classifier" in base.__name__ for base in type(model).__mro__)


def _method(make: Callable[[], Any], name: str) -> Any:
    return getattr(make(), name)


def subjects(package: str) -> Iterator[Subject]:
    """Every public function that is written in Python, and every public method of a class."""
    seen = set[int]()
    for part in (PACKAGES | HELD_OUT)[package].split():
        home = f"{package}.{part}"
        with contextlib.suppress(ImportError):
            module = importlib.import_module(home)
            for name in sorted({*vars(module), *getattr(module, "__all__", ())}):  # some are lazy
                member = getattr(module, name, None)
                is_own = (getattr(member, "__module__", None) or "").startswith(package)
                if name.startswith(("_", *_SKIPPED)) or not is_own or id(member) in seen:
                    continue
                seen.add(id(member))
                if inspect.isfunction(member):
                    full = f"{home}.{name}"
                    yield Subject(full, partial(_DETERMINED.get, full, member))
                elif inspect.isclass(member):
                    make = cache(partial(_object, member))
                    for label, _ in inspect.getmembers(member, inspect.isroutine):
                        if label == "__call__" or not label.startswith(("_", *_SKIPPED)):
                            yield Subject(f"{home}.{name}.{label}", partial(_method, make, label))
