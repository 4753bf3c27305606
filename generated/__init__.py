# __init__.py, written by `vjpgen gen`.
"""Gradient modules, one for each op. Import those that you need; nothing loads before."""
