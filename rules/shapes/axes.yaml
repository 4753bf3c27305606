expand_dims:
  summary: Insert axes of size 1.
  inputs: [a]
  params: {axis: {kind: axis}}
  complex: true
  integer: true
  definition: expand_dims(a, axis)
  backward:
    a: reshape(g, a.shape)
