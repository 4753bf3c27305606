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
  tangent: |
    x = out[..., None] if b.ndim == 1 else out
    x_dot = solve(a, (b_dot[:, None] if b.ndim == 1 else b_dot) - a_dot @ x)
    x_dot[..., 0] if b.ndim == 1 else x_dot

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

solve_banded:
  summary: Solve a system with l bands below its diagonal and u above, in memory of order n * bands.
  inputs: {ab: ... bands n, b: n | ... n k}
  params:
    l_and_u: {kind: opaque, samples: ["0, 0", "0, 1", "1, 0", "1, 1"]}
  signature: l_and_u, ab, b
  complex: true
  definition: solve(band_matrix(ab, False, general_layout(l_and_u, ab.shape[-2])), b)
  forward: |
    layout = general_layout(l_and_u, ab.shape[-2])
    x = banded_solve(ab, b[:, None] if b.ndim == 1 else b, "N", False, False, layout)
    x[..., 0] if b.ndim == 1 else x
  output_shape: matmul_shape((*ab.shape[:-2], ab.shape[-1], ab.shape[-1]), b.shape)
  backward: |
    y = banded_solve(ab, g[..., None] if b.ndim == 1 else g, "C", False, False, layout)
    bands = band_product(-y, conj(x), ab.shape[-2], False, layout, False)
    bands, y[..., 0] if b.ndim == 1 else y
  tangent: |
    moved = banded_matmul(ab_dot, x, False, False, layout, False)
    sides = (b_dot[:, None] if b.ndim == 1 else b_dot) - moved
    x_dot = banded_solve(ab, sides, "N", False, False, layout)
    x_dot[..., 0] if b.ndim == 1 else x_dot
  examples:
    - (2, 1), large(4, 5), signed(5, 2)
    - (0, 2), large(3, 4), signed(4)
    - (1, 0), large(2, 2, 3), signed(2, 3, 2)
    - (3, 1), large(5, 2), signed(2)
