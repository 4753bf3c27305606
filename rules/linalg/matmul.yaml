matmul:
  summary: The matrix product, over batch axes that broadcast.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 @ x2
  output_shape: matmul_shape(x1.shape, x2.shape)
  # A vector is a row on the left and a column on the right. Where one side has batch axes and
  # the other has none, the einsum sums over them inside a single product.
  backward: |
    if x1.ndim == x2.ndim > 1:
        return g @ conj(x2).mT, conj(x1).mT @ g
    left = reshape(x1, (1, *x1.shape)) if x1.ndim == 1 else x1
    right = reshape(x2, (*x2.shape, 1)) if x2.ndim == 1 else x2
    full = reshape(g, matmul_shape(left.shape, right.shape))
    dleft = einsum_onto("...ik,...jk->...ij", left.shape, full, conj(right))
    dright = einsum_onto("...ij,...ik->...jk", right.shape, conj(left), full)
    reshape(dleft, x1.shape), reshape(dright, x2.shape)
