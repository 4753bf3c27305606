cumsum:
  summary: The running sum along an axis, or along the flattened array.
  inputs: [a]
  params: {axis: None, dtype: None}
  complex: true
  integer: true
  definition: cumsum(a, axis, dtype)
  backward:
    a: reshape(reverse_cumsum(g, 0 if axis is None else axis), a.shape)

reverse_cumsum:
  summary: The running sum from the end of an axis.
  module: false
  inputs: [a]
  params: {axis: {kind: axis}}
  complex: true
  definition: reverse_cumsum(a, axis)
  backward:
    a: cumsum(g, axis)
