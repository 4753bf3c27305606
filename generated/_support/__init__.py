# __init__.py, written by `vjpgen gen`.
"""Run-time support for generated modules. It needs NumPy, and SciPy only for LAPACK."""
