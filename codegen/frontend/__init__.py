"""Reads a whole Python function into a graph, by interpreting its syntax tree."""
