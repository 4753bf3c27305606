"""Makes a graph cheap to run: fewer operations, fewer arrays, and only the work asked for."""
