# Each singular value above the cutoff is inverted, and the others are dropped. The textbook
# gradient holds only if those are exactly 0; this one lets the two kinds mix.
# The factors are applied to b one by one: a product with the whole inverse fits b far worse.
truncated_inverse:
  summary: The pseudo-inverse of a, times b if that is given.
  module: false
  inputs: {a: ... m n, b: m k}
  optional: [b]
  signature: a, cutoff, b
  params: {cutoff: 1.0e-15}
  domain: cutoff >= 0
  complex: true
  matrices: true
  tested: The provers cannot show that what svd leaves undefined at ties cancels here.
  definition: truncated_inverse(a, cutoff) if b is None else truncated_inverse(a, cutoff) @ b
  forward: |
    u, s, vh = svd(a, False)
    row = s[..., None, :]
    kept = row > cutoff * row[..., :1]
    r = kept / where(kept, row, 1)
    conj(u * r @ vh).mT if b is None else conj(vh).mT @ (r.mT * (conj(u).mT @ b))
  backward:
    b: u @ (r.mT * (vh @ g))
    a: |
      h = conj(g).mT if b is None else b @ conj(g).mT
      left, right = conj(u).mT @ h, h @ conj(vh).mT
      core = left @ conj(vh).mT
      mixed = kept != kept.mT
      by_gaps = where(mixed, (r - r.mT) / where(mixed, row - row.mT, 1), -r * r.mT)
      by_sums = where(mixed, (r + r.mT) / where(mixed, row + row.mT, 1), r * r.mT)
      columns = u @ (by_gaps * (core + conj(core).mT) + by_sums * (core - conj(core).mT)) / 2
      if a.shape[-2] > a.shape[-1]:
          columns = columns + (right - u @ core) * r * r
      da = columns @ vh
      da + u * r * r @ (left - core @ vh) if a.shape[-1] > a.shape[-2] else da
  tangent: |
    left, right = conj(u).mT @ a_dot, a_dot @ conj(vh).mT
    core = left @ conj(vh).mT
    mixed = kept != kept.mT
    by_gaps = where(mixed, (r - r.mT) / where(mixed, row - row.mT, 1), -r * r.mT)
    by_sums = where(mixed, (r + r.mT) / where(mixed, row + row.mT, 1), r * r.mT)
    columns = u @ (by_gaps * (core + conj(core).mT) + by_sums * (core - conj(core).mT)) / 2
    if a.shape[-2] > a.shape[-1]:
        columns = columns + (right - u @ core) * r * r
    adjoint_dot = columns @ vh
    if a.shape[-1] > a.shape[-2]:
        adjoint_dot = adjoint_dot + u * r * r @ (left - core @ vh)
    if b is None:
        return conj(adjoint_dot).mT
    conj(adjoint_dot).mT @ b + conj(vh).mT @ (r.mT * (conj(u).mT @ b_dot))

pinv:
  summary: The pseudo-inverse. If hermitian, only the lower triangle of a is read.
  inputs: {a: ... m n}
  params:
    rcond: {default: None, kind: number}
    hermitian: false
    rtol: {default: unset, choices: [unset, None, <any number>]}
  signature: a, rcond, hermitian, *, rtol
  domain: not hermitian or a.shape[-1] == a.shape[-2]
  complex: true
  tested: It rests on a pseudo-inverse, which the provers do not model.
  definition: |
    full = lower_half(a) + conj(lower_half(a)).mT if hermitian else a
    truncated_inverse(full, pinv_cutoff(rcond, rtol, a.shape, a.dtype))

lstsq:
  summary: The least-squares solution of a @ x = b that has the least norm.
  inputs: {a: m n, b: m | m k}
  params:
    rcond: {default: None, kind: number}
  outputs: [x, residuals, rank, s]
  complex: true
  tested: It rests on a pseudo-inverse, which the provers do not model.
  definition: |
    cutoff = lstsq_cutoff(rcond, a.shape)
    matrix = as_dtype(a, in_double(a.dtype))
    sides = as_dtype(b[:, None] if b.ndim == 1 else b, matrix.dtype)
    x = truncated_inverse(matrix, cutoff, sides)
    s = svdvals(matrix)
    rank = sum(s > cutoff * s[:1])
    misses = einsum("mn,nk->mk", matrix, x) - sides
    squares = sum(real(misses * conj(misses)), 0)
    residuals = squares if a.shape[0] > a.shape[1] == rank else squares[:0]
    real_dtype = spectrum_dtype(a.dtype, False)
    solution = as_dtype(x[:, 0] if b.ndim == 1 else x, a.dtype)
    solution, as_dtype(residuals, real_dtype), rank, as_dtype(s, real_dtype)
