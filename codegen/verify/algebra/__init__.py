"""Canonical forms of indexed expressions, and the test for zero."""
