# Reading entries has one transpose: add each cotangent to the place that was read.

getitem:
  summary: "`a[index]`, for any index that NumPy takes."
  inputs: [a]
  params:
    index:
      kind: index
      samples: [0, "1:", "::-1", "..., -1", "[0, 0, -1]", ":, [1, 0, 1]", "[0, 0], [1, 1]", "None, :1", "[True, False]"]
  complex: true
  integer: true
  definition: a[index]
  backward:
    a: scatter_add(g, index, a.shape)

take:
  summary: The entries at some indices of one axis; by default, of the flattened array.
  inputs: [a]
  params: {indices: {kind: indices}, axis: {default: None, single: true}}
  complex: true
  integer: true
  definition: take(a, indices, axis)
  backward:
    a: |
      if axis is None or a.ndim == 0:
          return reshape(scatter_add(g, indices, (a.size,)), a.shape)
      scatter_add(g, along(indices, axis, a.ndim), a.shape)

take_along_axis:
  summary: From each line along an axis, the entries at that line's own indices.
  inputs: [arr]
  params: {indices: {kind: indices}, axis: {default: -1, kind: axis}}
  complex: true
  integer: true
  definition: take_along_axis(arr, indices, axis)
  backward:
    arr: |
      if axis is None:
          return reshape(scatter_add(g, indices, (arr.size,)), arr.shape)
      scatter_along_axis(g, indices, axis, arr.shape)

scatter_along_axis:
  summary: An array of zeros, with `x` added where `take_along_axis` would read.
  module: false
  inputs: [x]
  params: {indices: {kind: indices}, axis: {kind: axis, single: true}, shape: {kind: shape}}
  domain: x.ndim == len(shape)
  complex: true
  definition: scatter_along_axis(x, indices, axis, shape)
  backward:
    x: take_along_axis(g, indices, axis)

diagonal:
  summary: The diagonal of two axes, as the last axis.
  inputs: {a: ... m n}
  params:
    offset: {default: 0, kind: integer}
    axis1: {default: 0, kind: axis, single: true}
    axis2: {default: 1, kind: axis, single: true}
  complex: true
  integer: true
  definition: diagonal(a, offset, axis1, axis2)
  backward:
    a: |
      matrices = moveaxis(a, (axis1, axis2), (-2, -1)).shape
      rows, columns = diagonal_places(matrices[-2], matrices[-1], offset)
      moveaxis(scatter_add(g, (..., rows, columns), matrices), (-2, -1), (axis1, axis2))

linalg_diagonal:
  summary: The diagonal of the last two axes.
  inputs: {x: ... m n}
  params: {offset: {default: 0, kind: integer}}
  signature: x, *, offset
  complex: true
  integer: true
  definition: diagonal(x, offset, -2, -1)
  examples: ["signed(2, 3, 4), offset=1", "signed(3, 2), offset=-1"]

diag:
  summary: Diagonal k of a matrix, or the matrix that has a vector there.
  inputs: {v: n | m n}
  params: {k: {default: 0, kind: integer}}
  complex: true
  integer: true
  definition: |
    if v.ndim == 2:
        return diagonal(v, k)
    steps, size = arange(len(v)), len(v) + abs(k)
    scatter_add(v, (steps + maximum(-k, 0), steps + maximum(k, 0)), (size, size))
