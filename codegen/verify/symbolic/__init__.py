"""Runs a graph on arrays of symbolic size, whose entries are terms."""
