"""Proves that a rule's graphs equal its definition and that definition's derivative."""
