"""Graph to graph, keeping what is computed: fewer steps, fewer arrays, only what is asked for."""
