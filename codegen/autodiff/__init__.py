"""The reverse pass, and the expansion of rules into primitives."""
