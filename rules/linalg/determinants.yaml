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
