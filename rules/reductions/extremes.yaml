min:
  summary: The smallest entry over axes. Ties split the gradient evenly.
  inputs: [a]
  params: {axis: None, keepdims: false}
  complex: true
  integer: true
  definition: min(a, axis, keepdims)
  backward:
    a: |
      kept = reduced_shape(a.shape, axis, True)
      hits = a == reshape(out, kept)
      ties = sum(hits, axis, g.dtype, keepdims=True)
      where(hits, reshape(g, kept) / ties, 0)
