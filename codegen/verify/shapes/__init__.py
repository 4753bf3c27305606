"""The prover for arrays of fixed, small shapes, in which each entry is an unknown of its own."""
