dot:
  summary: The sum of products over the last axis of a and the last but one of b.
  inputs: [a, b]
  complex: true
  integer: true
  definition: dot(a, b)
  # Up to two axes, b's gradient uses nothing of `a` that a sparse matrix lacks. Beyond that,
  # `wide` has an axis of size 1 for each of b's leading axes, which makes them batch axes.
  backward:
    a: |
      if a.ndim == 0 or b.ndim == 0:
          return g * conj(b)
      if b.ndim == 1:
          return expand_dims(g, -1) * conj(b)
      if b.ndim == 2:
          return g @ conj(b).T
      wide = expand_dims(a, tuple(range(1 - b.ndim, -1)))
      reshape(einsum_onto("...j,...kj->...k", wide.shape, g, conj(b)), a.shape)
    b: |
      if a.ndim == 0 or b.ndim == 0:
          return g * conj(a)
      if a.ndim == 2 and b.ndim <= 2:
          return conj(a).T @ g
      if b.ndim == 1:
          return einsum_onto("...k,...->...k", b.shape, conj(a), g)
      if a.ndim == 1 and b.ndim == 2:
          return reshape(conj(a), (b.shape[0], 1)) @ reshape(g, (1, b.shape[1]))
      wide = expand_dims(a, tuple(range(1 - b.ndim, -1)))
      einsum_onto("...k,...j->...kj", b.shape, conj(wide), g)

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
