"""The graph that every stage works on, and the primitives at its leaves."""
