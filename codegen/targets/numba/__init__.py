"""Prints the steps of a typed graph as explicit, fused loops under `numba.njit`."""
