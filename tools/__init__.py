"""Maintenance scripts, which are not installed with the package."""
