"""Holds compiled functions against the originals, on random programs and calls."""
