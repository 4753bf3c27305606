sum:
  summary: The sum over axes.
  inputs: [a]
  params: {axis: None, dtype: None, keepdims: false}
  complex: true
  integer: true
  definition: sum(a, axis, dtype, keepdims)
  output_shape: reduced_shape(a.shape, axis, keepdims)
  backward:
    a: g if axis is None else reshape(g, reduced_shape(a.shape, axis, True))

mean:
  summary: The arithmetic mean over axes.
  inputs: [a]
  params: {axis: None, dtype: None, keepdims: false}
  complex: true
  definition: mean(a, axis, dtype, keepdims)
  forward: sum(a, axis, dtype, keepdims) / size(a, axis)
  output_shape: reduced_shape(a.shape, axis, keepdims)
  backward:
    a: (g if axis is None else reshape(g, reduced_shape(a.shape, axis, True))) / size(a, axis)

max:
  summary: The largest entry over axes. Ties split the gradient evenly.
  inputs: [a]
  params: {axis: None, keepdims: false}
  complex: true
  integer: true
  definition: max(a, axis, keepdims)
  backward:
    a: |
      kept = reduced_shape(a.shape, axis, True)
      hits = a == reshape(out, kept)
      ties = sum(hits, axis, g.dtype, keepdims=True)
      where(hits, reshape(g, kept) / ties, 0)
