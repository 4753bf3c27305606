"""Checks of a rendered module: that it computes what was proved, and how accurately."""
