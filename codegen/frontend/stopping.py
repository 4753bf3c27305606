"""The function with which a user keeps a value out of the gradient."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def stop_gradient(x: ArrayLike) -> NDArray[Any]:
    """A copy of x, which a compiled function treats as a constant."""
    return np.array(x)
