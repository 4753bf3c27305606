cholesky:
  summary: The Cholesky factor. Only that factor's triangle of a is read.
  inputs: {a: ... n n}
  params: {upper: false}
  signature: a, *, upper
  complex: true
  matrices: true
  definition: cholesky(a, upper)
  output_shape: a.shape
  # From L L^H = A: dL = L lower_half(inv(L) dA inv(L)^H).
  backward:
    a: |
      factor = conj(out).mT if upper else out
      inner = lower_half(conj(factor).mT @ tril(conj(g).mT if upper else g))
      left = triangular_solve(factor, inner, "C", True, False)
      both = triangular_solve(factor, conj(left).mT, "C", True, False)
      dlower = lower_half(both + conj(both).mT)
      conj(dlower).mT if upper else dlower
  tangent: |
    factor = conj(out).mT if upper else out
    half = lower_half(conj(a_dot).mT if upper else a_dot)
    left = triangular_solve(factor, half + conj(half).mT, "N", True, False)
    both = triangular_solve(factor, conj(left).mT, "N", True, False)
    factor_dot = factor @ lower_half(both)
    conj(factor_dot).mT if upper else factor_dot

scipy_cholesky:
  summary: The Cholesky factor, by default the upper. Only that triangle of a is read.
  inputs: {a: ... n n}
  params: {lower: false}
  complex: true
  definition: cholesky(a, upper=not lower)
  output_shape: a.shape

lower_half:
  summary: The lower triangle, with its diagonal halved.
  module: false
  inputs: {m: ... n n}
  complex: true
  definition: (tril(m) + tril(m, -1)) / 2
  backward:
    m: lower_half(g)

cholesky_solve:
  summary: Solve a system, given its matrix's Cholesky factor in one triangle of c.
  module: false
  inputs: {c: ... n n, b: n | ... n k}
  params: {lower: {kind: flag}}
  complex: true
  definition: |
    first, second = "N" if lower else "C", "C" if lower else "N"
    halfway = triangular_solve(c, b[:, None] if b.ndim == 1 else b, first, lower, False)
    x = triangular_solve(c, halfway, second, lower, False)
    x[..., 0] if b.ndim == 1 else x
  backward: |
    dhalfway = triangular_solve(c, g[..., None] if b.ndim == 1 else g, first, lower, False)
    y = triangular_solve(c, dhalfway, second, lower, False)
    dfull = einsum_onto("...ik,...jk->...ij", c.shape, -y, conj(halfway))
    dfull = dfull - einsum_onto("...ik,...jk->...ij", c.shape, x, conj(dhalfway))
    tril(dfull) if lower else triu(conj(dfull).mT), y[..., 0] if b.ndim == 1 else y
  tangent: |
    factor_dot = tril(c_dot) if lower else conj(triu(c_dot)).mT
    sides = (b_dot[:, None] if b.ndim == 1 else b_dot) - factor_dot @ halfway
    halfway_dot = triangular_solve(c, sides, first, lower, False)
    x_dot = triangular_solve(c, halfway_dot - conj(factor_dot).mT @ x, second, lower, False)
    x_dot[..., 0] if b.ndim == 1 else x_dot

cho_factor:
  summary: The Cholesky factor and which triangle it is in, for cho_solve. The other triangle is 0.
  inputs: {a: ... n n}
  params: {lower: false}
  outputs: [c, lower]
  complex: true
  definition: scipy_cholesky(a, lower), lower

cho_solve:
  summary: Solve a system, given its matrix's Cholesky factor. Only that triangle of c is read.
  inputs: {c: ... n n, b: n | ... n k}
  params: {lower: {kind: flag}}
  signature: c, lower, b
  tuples: {c_and_lower: [c, lower]}
  complex: true
  definition: cholesky_solve(c, b, lower)
  output_shape: matmul_shape(c.shape, b.shape)
