solve:
  summary: Solve a linear system. b is a vector only when it is 1-D.
  inputs: {a: ... n n, b: n | ... n k}
  complex: true
  definition: solve(a, b)
  output_shape: matmul_shape(a.shape, b.shape)
  backward: |
    x = out[..., None] if b.ndim == 1 else out
    y = solve(conj(a).mT, g[..., None] if b.ndim == 1 else g)
    einsum_onto("...ik,...jk->...ij", a.shape, -y, conj(x)), y[..., 0] if b.ndim == 1 else y

inv:
  summary: The inverse of a matrix.
  inputs: {a: ... n n}
  complex: true
  matrices: true
  definition: inv(a)
  backward:
    a: |
      adjoint = conj(out).mT
      -(adjoint @ g @ adjoint)
