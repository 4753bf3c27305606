"""Reads formulas, a subset of Python over NumPy, into graphs. Nothing here runs them."""
