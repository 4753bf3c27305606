# The primitives under the triangular solves, so that their backward formulas differentiate too.
# The layout 1 stands for those of general banded matrices.

triangular_solve:
  summary: The solution of a triangular system, for a matrix of right-hand sides.
  module: false
  inputs: {a: ... n n, b: ... n k}
  params:
    trans: {choices: [0, 1, 2, N, T, C]}
    lower: {kind: flag}
    unit_diagonal: {kind: flag}
  complex: true
  definition: triangular_solve(a, b, trans, lower, unit_diagonal)
  backward: |
    if trans in (0, "N"):
        y = triangular_solve(a, g, "C", lower, unit_diagonal)
        rows, columns = -y, conj(out)
    elif trans in (1, "T"):
        y = conj(triangular_solve(a, conj(g), "N", lower, unit_diagonal))
        rows, columns = conj(out), -y
    else:
        y = triangular_solve(a, g, "N", lower, unit_diagonal)
        rows, columns = out, -conj(y)
    dfull = einsum_onto("...ik,...jk->...ij", a.shape, rows, columns)
    skip = 1 if unit_diagonal else 0
    tril(dfull, -skip) if lower else triu(dfull, skip), y
  tangent: |
    skip = 1 if unit_diagonal else 0
    read = tril(a_dot, -skip) if lower else triu(a_dot, skip)
    applied = read if trans in (0, "N") else read.mT if trans in (1, "T") else conj(read).mT
    triangular_solve(a, b_dot - applied @ out, trans, lower, unit_diagonal)

banded_solve:
  summary: The solution of a banded system, for a matrix of right-hand sides.
  module: false
  inputs: {ab: ... bands n, b: ... n k}
  params:
    trans: {choices: [0, 1, 2, N, T, C]}
    lower: {kind: flag}
    unit_diagonal: {kind: flag}
    layout: {choices: [lapack, tensorflow, 1]}
  complex: true
  definition: banded_solve(ab, b, trans, lower, unit_diagonal, layout)
  backward: |
    if trans in (0, "N"):
        y = banded_solve(ab, g, "C", lower, unit_diagonal, layout)
        rows, columns = -y, conj(out)
    elif trans in (1, "T"):
        y = conj(banded_solve(ab, conj(g), "N", lower, unit_diagonal, layout))
        rows, columns = conj(out), -y
    else:
        y = banded_solve(ab, g, "N", lower, unit_diagonal, layout)
        rows, columns = out, -conj(y)
    band_product(rows, columns, ab.shape[-2], lower, layout, unit_diagonal), y

band_matrix:
  summary: The full matrix whose bands are given.
  module: false
  inputs: {ab: ... bands n}
  params:
    lower: {kind: flag}
    layout: {choices: [lapack, tensorflow, 1]}
  complex: true
  definition: band_matrix(ab, lower, layout)
  backward:
    ab: band_product(g, eye(ab.shape[-1]), ab.shape[-2], lower, layout, False)

# These two are each other's gradients, so no derivative of a banded solve builds a full matrix.

band_product:
  summary: The bands of `u @ v.mT`, in band storage.
  module: false
  inputs: {u: ... n k, v: ... n k}
  params:
    bands: {kind: size}
    lower: {kind: flag}
    layout: {choices: [lapack, tensorflow, 1]}
    skip_diagonal: {kind: flag}
  complex: true
  definition: band_product(u, v, bands, lower, layout, skip_diagonal)
  backward:
    u: banded_matmul(g, conj(v), False, lower, layout, skip_diagonal)
    v: banded_matmul(g, conj(u), True, lower, layout, skip_diagonal)

banded_matmul:
  summary: The product of a banded matrix, or of its transpose, with a full one.
  module: false
  inputs: {ab: ... bands n, x: ... n k}
  params:
    transposed: {kind: flag}
    lower: {kind: flag}
    layout: {choices: [lapack, tensorflow, 1]}
    skip_diagonal: {kind: flag}
  complex: true
  definition: banded_matmul(ab, x, transposed, lower, layout, skip_diagonal)
  backward:
    ab: |
      rows, columns = conj(x) if transposed else g, g if transposed else conj(x)
      band_product(rows, columns, ab.shape[-2], lower, layout, skip_diagonal)
    x: banded_matmul(conj(ab), g, not transposed, lower, layout, skip_diagonal)
