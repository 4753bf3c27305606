# With op(A) x = b, the gradient y of b solves op(A)^H y = g, and that of op(A) is -y x^H.

solve_triangular:
  summary: Solve a triangular system. Only one triangle of a is read.
  inputs: {a: ... n n, b: n | ... n k}
  params:
    trans: {default: 0, choices: [0, 1, 2, N, T, C]}
    lower: false
    unit_diagonal: false
  complex: true
  definition: |
    strict = tril(a, -1) if lower else triu(a, 1)
    full = strict + eye(a.shape[-1]) * (1 if unit_diagonal else a)
    solve(full if trans in (0, "N") else full.mT if trans in (1, "T") else conj(full.mT), b)
  forward: |
    b_matrix = b[:, None] if b.ndim == 1 else b
    x = triangular_solve(a, b_matrix, trans, lower, unit_diagonal)
    x[..., 0] if b.ndim == 1 else x
  output_shape: matmul_shape(a.shape, b.shape)
  backward: |
    rhs = g[..., None] if b.ndim == 1 else g
    if trans in (0, "N"):
        y = triangular_solve(a, rhs, "C", lower, unit_diagonal)
        rows, columns = -y, conj(x)
    elif trans in (1, "T"):
        y = conj(triangular_solve(a, conj(rhs), "N", lower, unit_diagonal))
        rows, columns = conj(x), -y
    else:
        y = triangular_solve(a, rhs, "N", lower, unit_diagonal)
        rows, columns = x, -conj(y)
    dfull = einsum_onto("...ik,...jk->...ij", a.shape, rows, columns)
    skip = 1 if unit_diagonal else 0
    masked = tril(dfull, -skip) if lower else triu(dfull, skip)
    masked, y[..., 0] if b.ndim == 1 else y
  tangent: |
    skip = 1 if unit_diagonal else 0
    read = tril(a_dot, -skip) if lower else triu(a_dot, skip)
    applied = read if trans in (0, "N") else read.mT if trans in (1, "T") else conj(read).mT
    sides = (b_dot[:, None] if b.ndim == 1 else b_dot) - applied @ x
    x_dot = triangular_solve(a, sides, trans, lower, unit_diagonal)
    x_dot[..., 0] if b.ndim == 1 else x_dot

solve_banded_triangular:
  summary: Solve a triangular system stored as bands, in time and memory of order n * bands.
  inputs: {ab: ... bands n, b: n | ... n k}
  params:
    trans: {default: N, choices: [0, 1, 2, N, T, C]}
    lower: false
    unit_diagonal: false
    layout: {default: lapack, choices: [lapack, tensorflow]}
  complex: true
  definition: solve_triangular(band_matrix(ab, lower, layout), b, trans, lower, unit_diagonal)
  forward: |
    b_matrix = b[:, None] if b.ndim == 1 else b
    x = banded_solve(ab, b_matrix, trans, lower, unit_diagonal, layout)
    x[..., 0] if b.ndim == 1 else x
  output_shape: matmul_shape((*ab.shape[:-2], ab.shape[-1], ab.shape[-1]), b.shape)
  backward: |
    rhs = g[..., None] if b.ndim == 1 else g
    if trans in (0, "N"):
        y = banded_solve(ab, rhs, "C", lower, unit_diagonal, layout)
        rows, columns = -y, conj(x)
    elif trans in (1, "T"):
        y = conj(banded_solve(ab, conj(rhs), "N", lower, unit_diagonal, layout))
        rows, columns = conj(x), -y
    else:
        y = banded_solve(ab, rhs, "N", lower, unit_diagonal, layout)
        rows, columns = x, -conj(y)
    bands = band_product(rows, columns, ab.shape[-2], lower, layout, unit_diagonal)
    bands, y[..., 0] if b.ndim == 1 else y
  tangent: |
    bands = conj(ab_dot) if trans in (2, "C") else ab_dot
    moved = banded_matmul(bands, x, trans not in (0, "N"), lower, layout, unit_diagonal)
    sides = (b_dot[:, None] if b.ndim == 1 else b_dot) - moved
    x_dot = banded_solve(ab, sides, trans, lower, unit_diagonal, layout)
    x_dot[..., 0] if b.ndim == 1 else x_dot
