"""Graph to graph, changing what is computed: reverse and forward mode."""
