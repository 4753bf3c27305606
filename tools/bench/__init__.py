"""Times the generated modules beside PyTorch, JAX and autograd."""
