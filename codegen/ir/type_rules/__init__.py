"""The type of a primitive's result, from those of its arguments."""

# ruff: noqa: F403
from .calls import *
from .combinators import *
from .dtype_rules import *
from .shape_rules import *
