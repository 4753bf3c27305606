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
  tangent: reshape(a_dot, (a.size, 1)) * right + expand_dims(left, 1) * reshape(b_dot, (b.size,))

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
  tangent: sum(conj(x1_dot) * x2 + x2_dot * conj(x1), axis, terms.dtype, keepdims)

tensordot:
  summary: The sum of products over pairs of axes, one of a and one of b.
  inputs: [a, b]
  params:
    axes: {default: 2, kind: pairs}
  complex: true
  integer: true
  definition: |
    equation = tensordot_equation(a.shape, b.shape, axes)
    einsum(equation, a, b)
  output_shape: einsum_shape(tensordot_equation(a.shape, b.shape, axes), a, b)
  backward:
    a: einsum_onto(exchange(equation, 0), a.shape, g, conj(b))
    b: einsum_onto(exchange(equation, 1), b.shape, conj(a), g)
  examples:
    - signed(2, 3, 4), signed(3, 4, 2)
    - signed(2, 3), signed(3), 1
    - signed(2), signed(3, 2), 0
    - signed(2, 3, 4), signed(4, 2, 3), ([0, -1], [1, 0])
    - signed(3, 2), signed(4, 3), (0, 1)
    - signed(), signed(), 0
    - signed(2, 0), signed(0, 3), 1

kron:
  summary: The Kronecker product, a block of b for each entry of a.
  inputs: [a, b]
  complex: true
  integer: true
  definition: |
    left, right = reshape(a, interleaved(a.shape, ())), reshape(b, interleaved((), b.shape))
    reshape(left * right, kron_shape(a.shape, b.shape))
  output_shape: kron_shape(a.shape, b.shape)
  backward: |
    blocks = reshape(g, interleaved(a.shape, b.shape))
    da = einsum_onto("...,...->...", left.shape, blocks, conj(right))
    db = einsum_onto("...,...->...", right.shape, conj(left), blocks)
    reshape(da, a.shape), reshape(db, b.shape)
  tangent: reshape(reshape(a_dot, left.shape) * right + left * reshape(b_dot, right.shape), out.shape)

cross_product:
  summary: The cross product of vectors along the last axis.
  module: false
  inputs: {a: ... 3, b: ... 3}
  complex: true
  integer: true
  definition: cross_product(a, b)
  backward:
    a: cross_product(conj(b), g)
    b: cross_product(g, conj(a))

cross:
  summary: The cross product of vectors of 3 entries.
  inputs: [a, b]
  params:
    axisa: {default: -1, kind: axis}
    axisb: {default: -1, kind: axis}
    axisc: {default: -1, kind: axis}
    axis: {default: None, single: true}
  domain: axis is None or axisa == axisb == axisc == -1
  complex: true
  integer: true
  definition: |
    left = moveaxis(a, axisa if axis is None else axis, -1)
    right = moveaxis(b, axisb if axis is None else axis, -1)
    moveaxis(cross_product(left, right), -1, axisc if axis is None else axis)
  examples:
    - signed(3), signed(3)
    - signed(4, 3), signed(2, 1, 3)
    - signed(3, 2), signed(3, 1), axis=0
    - signed(3, 2), signed(2, 3), 0, 1, 0
    - signed(0, 3), signed(3)

linalg_cross:
  summary: The cross product of vectors of 3 entries, along one axis.
  inputs: [x1, x2]
  params:
    axis: {default: -1, single: true}
  signature: x1, x2, *, axis
  complex: true
  integer: true
  definition: cross(x1, x2, axis=axis)
  examples:
    - signed(3), signed(3)
    - signed(4, 3), signed(2, 1, 3)
    - signed(3, 2), signed(3, 1), axis=0
    - signed(2, 3, 2), signed(3, 2), axis=-2
