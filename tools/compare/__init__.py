"""Compares every op with PyTorch, where PyTorch has it."""
