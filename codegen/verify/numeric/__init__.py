"""Runs a rule in many-digit arithmetic, to find a counterexample. This proves nothing."""
