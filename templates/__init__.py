"""Jinja templates: the layout of generated files."""
