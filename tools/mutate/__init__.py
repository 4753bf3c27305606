"""Mutation testing of the verifier: `make mutate`."""
