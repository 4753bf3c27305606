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
  tangent: |
    u, _, vh = svd(x, False)
    slopes = real(sum(x_dot @ conj(vh).mT * conj(u), -2))
    shared_by_ties(where(negligible(out), 0, slopes), out)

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
          weights = spare_columns(u, du, n)
          spare = unless_turned(du * weights, weights)
          du = with_columns(du, n) - u @ (conj(spare).mT @ with_columns(u, n))
          u = with_columns(u, n)
      if full_matrices and n > m:
          weights = spare_columns(v, dv, m)
          spare = unless_turned(dv * weights, weights)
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
  tangent: |
    if not compute_uv:
        left, _, right = svd(a, False)
        slopes = real(sum(a_dot @ conj(right).mT * conj(left), -2))
        return shared_by_ties(where(negligible(out), 0, slopes), out)
    full_u, s, full_v = out[0], out[1], conj(out[2]).mT
    m, n, row = a.shape[-2], a.shape[-1], s[..., None, :]
    u = with_columns(full_u, n) if full_matrices and m > n else full_u
    v = with_columns(full_v, m) if full_matrices and n > m else full_v
    pushed = a_dot @ v
    coupling = conj(u).mT @ pushed
    even, odd = (coupling + conj(coupling).mT) / 2, (coupling - conj(coupling).mT) / 2
    together, against = over_gaps(even, s, even == 0), over_sizes(odd, row + row.mT, odd == 0)
    u_dot, v_dot = u @ (together + against), v @ (together - against)
    if m > n:
        outside = pushed - u @ coupling
        u_dot = u_dot + over_sizes(outside, row, outside == 0)
    if n > m:
        outside = conj(a_dot).mT @ u - v @ conj(coupling).mT
        v_dot = v_dot + over_sizes(outside, row, outside == 0)
    if iscomplexobj(a):
        first = end_row(s.shape[-1], False)
        pivots = sum(where(first, real(u if n > m else v), 0), -2, keepdims=True)
        drift = sum(where(first, imag(u_dot if n > m else v_dot), 0), -2, keepdims=True)
        spin = 1j * over_sizes(drift, pivots, drift == 0)
        u_dot, v_dot = u_dot - u * spin, v_dot - v * spin
    if full_matrices and m > n:
        spare = full_u - with_columns(u, m)
        u_dot = with_columns(u_dot, m) - u @ (conj(u_dot).mT @ spare)
    if full_matrices and n > m:
        spare = full_v - with_columns(v, n)
        v_dot = with_columns(v_dot, n) - v @ (conj(v_dot).mT @ spare)
    s_dot = real(diagonal(coupling, 0, -2, -1))
    unless_tied(u_dot, s, True), s_dot, conj(unless_tied(v_dot, s, True)).mT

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
          weights = spare_columns(q, dq, n)
          spare = unless_turned(dq * weights, weights)
          dq = with_columns(dq, n) - q @ (conj(spare).mT @ with_columns(q, n))
          q, r, dr = with_columns(q, n), with_columns(r.mT, n).mT, with_columns(dr.mT, n).mT
      overlap = conj(q).mT @ dq
      turn = overlap - dr @ conj(r).mT
      mixing = lower_half(turn - conj(turn).mT)
      pushed = dq + q @ (mixing - overlap) if m > n else q @ mixing
      square = with_columns(r, m) if n > m else r
      solved = conj(triangular_solve(square, conj(pushed).mT, "N", False, False)).mT
      q @ dr + (with_columns(solved, n) if n > m else solved)
  tangent: |
    m, n = a.shape[-2], a.shape[-1]
    has_spare = mode == "complete" and m > n
    thin_q = with_columns(q, n) if has_spare else q
    thin_r = with_columns(r.mT, n).mT if has_spare else r
    square = with_columns(r, m) if n > m else thin_r
    leading = with_columns(a_dot, m) if n > m else a_dot
    pushed = triangular_solve(square, leading.mT, "T", False, False).mT
    overlap = conj(thin_q).mT @ pushed
    half = lower_half(overlap)
    turn = half - conj(half).mT
    r_dot = triu(conj(thin_q).mT @ a_dot - turn @ thin_r)
    if mode == "r":
        return r_dot
    q_dot = pushed + thin_q @ (turn - overlap) if m > n else thin_q @ turn
    if has_spare:
        spare = q - with_columns(thin_q, m)
        q_dot = with_columns(q_dot, m) - thin_q @ (conj(q_dot).mT @ spare)
        r_dot = with_columns(r_dot.mT, m).mT
    q_dot, r_dot
