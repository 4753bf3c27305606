det:
  summary: The determinant. Its gradient holds for singular matrices too.
  inputs: {a: ... n n}
  complex: true
  definition: det(a)
  output_shape: a.shape[:-2]
  backward:
    a: expand_dims(g, (-2, -1)) * conj(cofactors(a))

cofactors:
  module: false
  inputs: {a: ... n n}
  domain: det(a) != 0
  complex: true
  matrices: true
  definition: cofactors(a)
  backward:
    a: |
      adjoint = conj(inv(a)).mT
      sum(g * conj(out), (-2, -1), keepdims=True) * adjoint - adjoint @ g.mT @ conj(out)

log_abs_det:
  module: false
  inputs: {a: ... n n}
  complex: true
  definition: log(abs(det(a)))
  forward: real(log_abs_det(a))
  backward:
    a: expand_dims(g, (-2, -1)) * conj(inv(a)).mT

slogdet:
  summary: The determinant's sign, or its phase, and the logarithm of its absolute value.
  inputs: {a: ... n n}
  outputs: [sign, logabsdet]
  complex: true
  definition: sign(det(a)), log(abs(det(a)))
  forward: |
    phase, logarithm = slogdet(a)
    phase, logarithm
  backward:
    a: |
      weight = g[1] + 1j * imag(conj(phase) * g[0]) if iscomplexobj(a) else g[1]
      expand_dims(weight, (-2, -1)) * conj(inv(a)).mT
