reshape:
  summary: The same entries, in row-major order, in another shape.
  inputs: [a]
  params: {shape: {kind: shape}}
  complex: true
  integer: true
  definition: reshape(a, shape)
  backward:
    a: reshape(g, a.shape)

transpose:
  summary: Permute the axes; by default, reverse them.
  inputs: [a]
  params: {axes: None}
  complex: true
  integer: true
  definition: transpose(a, axes)
  backward:
    a: transpose(g, inverse_permutation(axes))

matrix_transpose:
  summary: Swap the last two axes.
  inputs: {x: ... m n}
  complex: true
  integer: true
  definition: matrix_transpose(x)
  backward:
    x: matrix_transpose(g)

broadcast_to:
  summary: Repeat an array along new axes and those of size 1, as a read-only view.
  inputs: [array]
  params: {shape: {kind: shape}}
  complex: true
  integer: true
  definition: broadcast_to(array, shape)
  backward: {array: g}
