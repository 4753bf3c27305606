"""Proposes formulas that equal a definition, but keep their digits and have valid slopes."""
