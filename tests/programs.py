"""Loads a function that a test has as source."""

from tools.fuzz.programs import load

__all__ = ["load"]
