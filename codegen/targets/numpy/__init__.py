"""Prints optimised graphs as Python, lays them out with Jinja, and writes the files."""
