"""Rewrites of one operation that keep its value and drop work, given its operands' types."""

from . import arithmetic, cotangents, layout, products  # noqa: F401
from .site import Site

__all__ = ["Site"]
