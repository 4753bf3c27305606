svdvals:
  summary: The singular values, falling.
  inputs: {x: ... m n}
  complex: true
  matrices: true
  definition: svdvals(x)
  backward:
    x: |
      u, _, vh = svd(x, False)
      shares = shared_by_ties(first_order(unless_tied(g, out, True), out), out)
      u * where(negligible(out), 0, shares)[..., None, :] @ vh

# With M = U^H dA V, the two bases turn together by M's Hermitian part over the gaps between
# singular values, and against each other by the rest of M over their sums.
svd:
  summary: The singular value decomposition, a = U @ diag(S) @ Vh.
  inputs: {a: ... m n}
  params:
    full_matrices: true
    compute_uv: true
    hermitian: {default: false, choices: [false]}
  domain: not hermitian
  outputs: [U, S, Vh]
  complex: true
  matrices: true
  definition: |
    if not compute_uv:
        return svdvals(a)
    u, s, vh = svd(a, full_matrices)
    u, s, vh
  backward:
    a: |
      if not compute_uv:
          u, _, vh = svd(a, False)
          shares = shared_by_ties(first_order(unless_tied(g, out, True), out), out)
          return u * where(negligible(out), 0, shares)[..., None, :] @ vh
      u, s, v = out[0], out[1], conj(out[2]).mT
      du, ds = unless_tied(g[0], s, True), first_order(g[1], s)
      dv = conj(unless_tied(g[2], s, True)).mT
      m, n = a.shape[-2], a.shape[-1]
      if full_matrices and m > n:
          spare = du * spare_columns(u, du, n)
          du = with_columns(du, n) - u @ (conj(spare).mT @ with_columns(u, n))
          u = with_columns(u, n)
      if full_matrices and n > m:
          spare = dv * spare_columns(v, dv, m)
          dv = with_columns(dv, m) - v @ (conj(spare).mT @ with_columns(v, m))
          v = with_columns(v, m)
      left, right = conj(u).mT @ du, conj(v).mT @ dv
      total, difference = left + right, left - right
      if iscomplexobj(a):
          first = end_row(s.shape[-1], False)
          pivots = sum(where(first, u if n > m else v, 0), -2, keepdims=True)
          torque = real(-1j * einsum("...ii->...i", denoised(total)))[..., None, :]
          pin = 1j * conj(pivots).mT * over_sizes(torque, real(pivots), torque == 0)
          total, difference = total - pin, difference - pin if n > m else difference + pin
      together, against = (total - conj(total).mT) / 2, (difference - conj(difference).mT) / 2
      row, idle = s[..., None, :], ds[..., None, :] == 0
      unseen = idle & idle.mT
      if not iscomplexobj(a):
          unseen = unseen | on_diagonal(against.shape, 0, -2, -1)
      mixing = over_gaps(together, s, indifferent(together, abs(left) + abs(right), ds))
      mixing = mixing + over_sizes(against, row + row.mT, unseen)
      columns = u @ mixing + u * ds[..., None, :]
      if m > n:
          columns = columns + over_sizes(du - u @ left, row, idle)
      da = columns @ conj(v).mT
      if n > m:
          da = da + u @ conj(over_sizes(dv - v @ right, row, idle)).mT
      unless_tied(da, s, True)

# From A = Q R: Q turns by the skew part of the lower half of Q^H dA inv(R). For a wide matrix
# that takes the leading square of dA and of R.
qr:
  summary: The factorisation a = Q @ R, with Q orthonormal and R upper triangular.
  inputs: {a: ... m n}
  params:
    mode: {default: reduced, choices: [reduced, complete, r]}
  outputs: [Q, R]
  complex: true
  matrices: true
  definition: |
    q, r = qr(a, "complete" if mode == "complete" else "reduced")
    r if mode == "r" else (q, r)
  backward:
    a: |
      dq, dr = zeros_like(q) if mode == "r" else g[0], g if mode == "r" else g[1]
      m, n = a.shape[-2], a.shape[-1]
      if mode == "complete" and m > n:
          spare = dq * spare_columns(q, dq, n)
          dq = with_columns(dq, n) - q @ (conj(spare).mT @ with_columns(q, n))
          q, r, dr = with_columns(q, n), with_columns(r.mT, n).mT, with_columns(dr.mT, n).mT
      overlap = conj(q).mT @ dq
      turn = overlap - dr @ conj(r).mT
      mixing = lower_half(turn - conj(turn).mT)
      pushed = dq + q @ (mixing - overlap) if m > n else q @ mixing
      square = with_columns(r, m) if n > m else r
      solved = conj(triangular_solve(square, conj(pushed).mT, "N", False, False)).mT
      q @ dr + (with_columns(solved, n) if n > m else solved)
