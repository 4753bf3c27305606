"""Objects that look like arrays but have operators of their own, as tables and masked arrays do."""

from itertools import combinations
from typing import Any

import numpy as np


def require_plain(name: str, x: Any, sparse: bool = False, real: bool = True) -> Any:
    """x, if a gradient can meet it. It may be `sparse` in a matrix product."""
    kind, methods = type(x), ("__add__", "__mul__", "__array_ufunc__", "sum")
    own = (getattr(kind, m, 0) not in (0, getattr(np.ndarray, m)) for m in methods)
    if hasattr(x, "tocsr"):
        if not sparse:
            raise TypeError(f"{name} is sparse: it meets a gradient in `@`, or in csr_array()")
    elif hasattr(x, "__array__") and not np.isscalar(x) and any(own):
        what = f"{kind.__module__.partition('.')[0]} {kind.__name__}"
        raise TypeError(f"{name} is a {what}, with its own operators; use np.asarray")
    if real and getattr(getattr(x, "dtype", 0), "kind", kind) in ("c", complex):
        raise TypeError(f"{name} is complex; compile this function for complex values")
    return x


def without_labels(name: str, *values: Any) -> list[Any]:
    """Arrays for pandas objects, in a function that computes the same on those."""
    tables = sorted((x for x in values if hasattr(x, "iloc")), key=np.ndim)
    for labels, other in ((a, y) for x, y in combinations(tables, 2) for a in x.axes):
        alike = [labels.equals(a) for a in other.axes if len(a) == len(labels)]
        if alike and not any(alike):
            raise ValueError(f"{name}: pandas would align the labels; use .to_numpy()")
    if any(x.isna().to_numpy().any() for x in tables):
        raise ValueError(f"{name}: pandas would skip the NaN; drop or fill it")
    return [x.to_numpy() if hasattr(x, "iloc") else x for x in values]


def columns_of(name: str, table: Any, *keys: str) -> dict[str, Any]:
    """The same for a table of which only these columns are read."""
    return dict(zip(keys, without_labels(name, *(table[key] for key in keys)), strict=True))


def require_no_gaps(name: str, out: Any, has_tables: bool) -> None:
    if has_tables and isinstance(out, np.ndarray | np.floating) and np.isnan(out).any():
        raise ValueError(f"{name}: a NaN arose, which pandas might skip; use .to_numpy()")
