matmul:
  summary: The matrix product, over batch axes that broadcast.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 @ x2
  output_shape: matmul_shape(x1.shape, x2.shape)
  # Against one matrix or vector, the rows of every batch make a single product. There the other
  # operand is only transposed, reshaped and multiplied, so it may be sparse.
  backward:
    x1: |
      if x2.ndim == 2:
          return g @ conj(x2).T
      if x2.ndim == 1:
          return g[..., None] @ reshape(conj(x2), (1, *x2.shape))
      (conj(x2) @ g[..., None])[..., 0] if x1.ndim == 1 else g @ conj(x2).mT
    x2: |
      if x1.ndim == 2 and x2.ndim <= 2:
          return conj(x1).T @ g
      if x2.ndim <= 2:
          count = reduced_size(x1.shape[:-1], None)
          rows = reshape(conj(x1), (count, x1.shape[-1]))
          return rows.T @ reshape(g, (count, *x2.shape[1:]))
      conj(x1)[:, None] * g[..., None, :] if x1.ndim == 1 else conj(x1).mT @ g

matrix_product:
  summary: The product of matrices, or of stacks of them, and never of vectors.
  module: false
  inputs: {x1: ... m k, x2: ... k n}
  complex: true
  definition: x1 @ x2
  backward:
    x1: g @ conj(x2).mT
    x2: conj(x1).mT @ g
