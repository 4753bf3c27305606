"""The `vjpgen` command."""
