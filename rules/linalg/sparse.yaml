# `places` says where each stored value lies: the matrix is the sum of `values[e] * places[e]`.
# The proofs hold for any such array. At run time it is an object that has only the indices.

sparse_matmul:
  summary: The product of a sparse matrix, or of its adjoint, with columns.
  module: false
  inputs: {values: e, x: r k}
  params: {places: {kind: array, pattern: e m n}, adjoint: {kind: flag}}
  complex: true
  definition: sparse_matmul(values, x, places, adjoint)
  backward:
    values: sparse_outer(x, g, places) if adjoint else sparse_outer(g, x, places)
    x: sparse_matmul(values, g, places, not adjoint)

sparse_solve:
  summary: The solution of a sparse system, or of its adjoint, for columns on the right.
  module: false
  inputs: {values: e, b: n k}
  params: {places: {kind: array, pattern: e n n}, adjoint: {kind: flag}}
  complex: true
  definition: sparse_solve(values, b, places, adjoint)
  backward: |
    y = sparse_solve(values, g, places, not adjoint)
    sparse_outer(out, -y, places) if adjoint else sparse_outer(-y, out, places), y

sparse_outer:
  summary: The entries of `u @ conj(v).T` that a sparse matrix stores.
  module: false
  inputs: {u: m k, v: n k}
  params: {places: {kind: array, pattern: e m n}}
  complex: true
  definition: sparse_outer(u, v, places)
  backward:
    u: sparse_matmul(g, v, places, False)
    v: sparse_matmul(g, u, places, True)
