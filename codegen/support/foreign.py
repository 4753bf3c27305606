"""Objects that look like arrays but have operators of their own, as tables and masked arrays do."""

from typing import Any

import numpy as np


def require_plain(name: str, value: Any, sparse: bool = False, real: bool = True) -> Any:
    """The value, if a gradient can meet it. It may be `sparse` in a matrix product."""
    kind = type(value)
    if hasattr(kind, "tocsr") and not sparse:
        raise TypeError(f"{name} is sparse, so it can meet a gradient only in `@` or `.dot`")
    if hasattr(kind, "__array__") and not (np.isscalar(value) or hasattr(kind, "tocsr")):
        for method in ("__add__", "__mul__", "__array_ufunc__", "sum"):
            if getattr(kind, method, None) not in (None, getattr(np.ndarray, method)):
                what = f"{kind.__module__.partition('.')[0]} {kind.__name__}"
                raise TypeError(f"{name} is a {what}, with operators of its own; use np.asarray")
    if real and getattr(getattr(value, "dtype", None), "kind", kind) in ("c", complex):
        raise TypeError(f"{name} is complex; compile this function for complex values")
    return value


def without_labels(name: str, *values: Any) -> list[Any]:
    """Arrays in place of pandas objects, for a function that would compute the same on those."""
    tables = [x for x in values if hasattr(x, "iloc")]
    if not all(x.index.equals(tables[0].index) for x in tables):
        raise ValueError(f"{name}: pandas would align these labels, which differ; use .to_numpy()")
    if any(x.isna().to_numpy().any() for x in tables):
        raise ValueError(f"{name}: pandas would skip the NaN in this data; drop or fill it")
    if len({tuple(x.columns) for x in tables if x.ndim == 2 and x.shape == tables[0].shape}) > 1:
        raise ValueError(f"{name}: pandas would align these columns; use .to_numpy()")
    return [x.to_numpy() if hasattr(x, "iloc") else x for x in values]


def columns_of(name: str, table: Any, *keys: str) -> dict[str, Any]:
    """The same for a table of which only these columns are read."""
    return dict(zip(keys, without_labels(name, *(table[key] for key in keys)), strict=True))


def require_no_gaps(name: str, value: Any) -> None:
    """For the output of a function that was given pandas objects."""
    if isinstance(value, np.ndarray | np.floating) and np.isnan(value).any():
        raise ValueError(f"{name}: a NaN arose, which pandas might skip; use .to_numpy()")
