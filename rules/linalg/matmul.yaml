matmul:
  summary: The matrix product, over batch axes that broadcast.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 @ x2
  output_shape: matmul_shape(x1.shape, x2.shape)
  # A vector is a row on the left and a column on the right. Where one side has batch axes and
  # the other has none, the einsum sums over them inside a single product. Without batch axes the
  # other operand is only transposed, reshaped and multiplied, so it may be sparse.
  backward:
    x1: |
      if x2.ndim == 2:
          return g @ conj(x2).T
      if x2.ndim == 1:
          return reshape(g, (*g.shape, 1)) @ reshape(conj(x2), (1, *x2.shape))
      if x1.ndim == x2.ndim:
          return g @ conj(x2).mT
      rows = reshape(g, (*g.shape[:-1], 1, g.shape[-1])) if x1.ndim == 1 else g
      left = (1, *x1.shape) if x1.ndim == 1 else x1.shape
      reshape(einsum_onto("...ik,...jk->...ij", left, rows, conj(x2)), x1.shape)
    x2: |
      if x1.ndim == 2 and x2.ndim <= 2:
          return conj(x1).T @ g
      if x1.ndim == 1 and x2.ndim <= 2:
          return reshape(conj(x1), (*x1.shape, 1)) @ reshape(g, (1, *g.shape))
      if x1.ndim == x2.ndim:
          return conj(x1).mT @ g
      left = reshape(x1, (1, *x1.shape)) if x1.ndim == 1 else x1
      right = (*x2.shape, 1) if x2.ndim == 1 else x2.shape
      full = reshape(g, matmul_shape(left.shape, right))
      reshape(einsum_onto("...ij,...ik->...jk", right, conj(left), full), x2.shape)
