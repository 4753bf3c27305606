"""Compiles a whole function: its derivative graphs, its file, and the objects that run it."""
