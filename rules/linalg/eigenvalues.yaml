# From A V = V diag(w): with M = inv(V) dA V, dw is M's diagonal, and inv(V) dV is M over the gaps
# between eigenvalues. LAPACK makes one entry of each complex vector real, which pins its phase.

eigvalsh:
  summary: The eigenvalues of a Hermitian matrix, rising. Only one triangle of a is read.
  inputs: {a: ... n n}
  params:
    UPLO: {default: L, choices: [L, U]}
  complex: true
  matrices: true
  definition: eigvalsh(a, UPLO)
  backward:
    a: |
      v = eigh(a, UPLO)[1]
      shares = shared_by_ties(first_order(unless_tied(g, out), out), out)
      dfull = v * shares[..., None, :] @ conj(v).mT
      fold_hermitian(dfull, UPLO == "L")
  tangent: |
    v = eigh(a, UPLO)[1]
    half = lower_half(a_dot if UPLO == "L" else conj(a_dot).mT)
    shared_by_ties(2 * real(sum(half @ v * conj(v), -2)), out)

eigh:
  summary: The eigenvalues and eigenvectors of a Hermitian matrix. Only one triangle of a is read.
  inputs: {a: ... n n}
  params:
    UPLO: {default: L, choices: [L, U]}
  outputs: [eigenvalues, eigenvectors]
  complex: true
  matrices: true
  definition: |
    w, v = eigh(a, UPLO)
    w, v
  backward:
    a: |
      dw, dv = first_order(g[0], w), unless_tied(g[1], w)
      overlap = conj(v).mT @ dv
      if iscomplexobj(a):
          pivots = sum(where(end_row(a.shape[-1], UPLO == "U"), v, 0), -2, keepdims=True)
          torque = imag(einsum("...ii->...i", denoised(overlap)))[..., None, :]
          overlap = overlap - 1j * conj(pivots).mT * over_sizes(torque, real(pivots), torque == 0)
      turn = (overlap - conj(overlap).mT) / 2
      mixing = over_gaps(turn, w, indifferent(turn, overlap, dw))
      dfull = (v @ mixing + v * dw[..., None, :]) @ conj(v).mT
      fold_hermitian(unless_tied(dfull, w), UPLO == "L")
  tangent: |
    half = lower_half(a_dot if UPLO == "L" else conj(a_dot).mT)
    coupling = conj(v).mT @ (half + conj(half).mT) @ v
    v_dot = v @ over_gaps(coupling, w, coupling == 0)
    if iscomplexobj(a):
        pinned = end_row(a.shape[-1], UPLO == "U")
        pivots = sum(where(pinned, real(v), 0), -2, keepdims=True)
        drift = sum(where(pinned, imag(v_dot), 0), -2, keepdims=True)
        v_dot = v_dot - 1j * v * over_sizes(drift, pivots, drift == 0)
    w_dot = real(diagonal(coupling, 0, -2, -1))
    w_dot, unless_tied(v_dot, w)

eigvals:
  summary: The eigenvalues of a matrix.
  inputs: {a: ... n n}
  complex: true
  definition: eig(a)[0]
  # NumPy's own `eigvals` may order them otherwise than the vectors that the gradient needs.
  forward: |
    w, v = eig(a)
    w
  backward:
    a: |
      shares = times(shared_by_ties(first_order(unless_tied(g, w), w), w), unless_defective(v))
      solve(conj(v).mT, unless_tied(shares, w)[..., None] * conj(v).mT)
  tangent: |
    slopes = sum(solve(v, a_dot) * v.mT, -1)
    shared_by_ties(unless_tied(times(slopes, unless_defective(v)), w), w)

eig:
  summary: The eigenvalues and unit eigenvectors of a matrix.
  inputs: {a: ... n n}
  outputs: [eigenvalues, eigenvectors]
  complex: true
  matrices: true
  definition: |
    w, v = eig(a)
    w, v
  backward:
    a: |
      dw, dv = first_order(g[0], w), unless_tied(g[1], w)
      own = einsum("...ii->...i", denoised(conj(v).mT @ dv))[..., None, :]
      pinned = real_entries(v)
      pivots = real(sum(where(pinned, v, 0), -2, keepdims=True))
      torque = own - real(own)
      free = dv - v * real(own) - where(pinned, over_sizes(torque, pivots, torque == 0), 0)
      turn = conj(v).mT @ free
      mixing = over_gaps(turn, conj(w), indifferent(turn, sum(abs(dv), -2, keepdims=True), dw))
      scaled = times(dw, unless_defective(v))[..., None] * conj(v).mT
      solve(conj(v).mT, unless_tied(mixing @ conj(v).mT + scaled, w))
  tangent: |
    coupling = solve(v, a_dot @ v)
    w_dot = times(diagonal(coupling, 0, -2, -1), unless_defective(v))
    turned = v @ over_gaps(coupling, w, coupling == 0)
    stretch = real(sum(turned * conj(v), -2, keepdims=True))
    pinned = real_entries(v)
    pivots = real(sum(where(pinned, v, 0), -2, keepdims=True))
    at_pivots = sum(where(pinned, turned, 0), -2, keepdims=True)
    drift = at_pivots - real(at_pivots)
    v_dot = turned - v * (stretch + over_sizes(drift, pivots, drift == 0))
    unless_tied(w_dot, w), unless_tied(v_dot, w)

fold_hermitian:
  summary: The gradient of one triangle, from that of the Hermitian matrix that it stands for.
  module: false
  inputs: {m: ... n n}
  params: {lower: {kind: flag}}
  complex: true
  definition: |
    both = m + conj(m).mT
    (tril(both) + tril(both, -1) if lower else triu(both) + triu(both, 1)) / 2
  backward:
    m: |
      half = tril(g) + tril(g, -1) if lower else triu(g) + triu(g, 1)
      (half + conj(half).mT) / 2
