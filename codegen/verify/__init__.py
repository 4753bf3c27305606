"""Proves a rule, or refutes it with an input."""
