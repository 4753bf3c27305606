"""Calls of every built-in op, drawn from its rule, for the tests and for `make compare`."""
