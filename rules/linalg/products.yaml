dot:
  summary: The sum of products over the last axis of a and the last but one of b.
  inputs: [a, b]
  complex: true
  integer: true
  definition: dot(a, b)
  # Each operand is a matrix whose rows run along the summed axis. Up to two axes, b's gradient
  # uses nothing of `a` that a sparse matrix lacks.
  backward:
    a: |
      if a.ndim == 0 or b.ndim == 0:
          return g * conj(b)
      if b.ndim == 1:
          return g[..., None] * conj(b)
      if b.ndim == 2:
          return g @ conj(b).T
      count = reduced_size(b.mT.shape[:-1], None)
      reshape(g, (*a.shape[:-1], count)) @ reshape(conj(b).mT, (count, b.shape[-2]))
    b: |
      if a.ndim == 0 or b.ndim == 0:
          return g * conj(a)
      if a.ndim == 2 and b.ndim <= 2:
          return conj(a).T @ g
      count = reduced_size(a.shape[:-1], None)
      rows = reshape(conj(a), (count, a.shape[-1]))
      if b.ndim <= 2:
          return rows.T @ reshape(g, (count, *b.shape[1:]))
      columns = reshape(g, (count, reduced_size(b.mT.shape[:-1], None)))
      reshape(columns.T @ rows, b.mT.shape).mT

outer:
  summary: The product of each entry of a with each entry of b, as a matrix.
  inputs: [a, b]
  complex: true
  integer: true
  definition: |
    left, right = reshape(a, (a.size,)), reshape(b, (b.size,))
    expand_dims(left, 1) * right
  output_shape: (a.size, b.size)
  backward:
    a: reshape(g @ conj(right), a.shape)
    b: reshape(conj(left) @ g, b.shape)

trace:
  summary: The sum along a diagonal.
  inputs: [a]
  params:
    offset: 0
    axis1: {default: 0, kind: axis}
    axis2: {default: 1, kind: axis}
    dtype: None
  complex: true
  integer: true
  definition: trace(a, offset, axis1, axis2, dtype)
  backward:
    a: where(on_diagonal(a.shape, offset, axis1, axis2), expand_dims(g, (axis1, axis2)), 0)

linalg_trace:
  summary: The sum along a diagonal of each matrix in the last two axes.
  inputs: {x: ... m n}
  params: {offset: 0, dtype: None}
  signature: x, *, offset, dtype
  complex: true
  integer: true
  definition: trace(x, offset, -2, -1, dtype)

inner:
  summary: The sum of products over the last axes, with no conjugate.
  inputs: [a, b]
  complex: true
  integer: true
  definition: dot(a, b if a.ndim == 0 or b.ndim < 2 else b.mT)

vdot:
  summary: The sum of conj(a) * b over all entries, in row-major order.
  inputs: [a, b]
  complex: true
  integer: true
  definition: |
    paired = reshape(b, a.shape)
    dot(reshape(conj(a), (a.size,)), reshape(paired, (a.size,)))
  backward:
    a: conj(g) * reshape(b, a.shape)
    b: reshape(g * a, b.shape)

vecdot:
  summary: The sum of conj(x1) * x2 along an axis.
  inputs: {x1: ... m, x2: ... n}
  params: {axis: -1, keepdims: false}
  signature: x1, x2, *, axis, keepdims
  # NumPy counts an axis from the front of each array, which broadcasting does not.
  domain: axis < 0 or x1.ndim == x2.ndim
  complex: true
  integer: true
  definition: |
    terms = conj(x1) * x2
    sum(terms, axis, terms.dtype, keepdims)
  backward: |
    spread = g if keepdims else expand_dims(g, axis)
    conj(spread) * x2, spread * x1
