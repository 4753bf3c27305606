"""Measures how much of the code in installed packages compiles unchanged."""
