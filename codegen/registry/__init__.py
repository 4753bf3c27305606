"""Loads rules from YAML and Python files into one registry."""
