det:
  summary: The determinant. Its gradient holds for singular matrices too.
  inputs: {a: ... n n}
  complex: true
  definition: det(a)
  output_shape: a.shape[:-2]
  backward:
    a: expand_dims(g, (-2, -1)) * conj(cofactors(a))

cofactors:
  summary: The signed minors of a matrix, which are the gradient of its determinant.
  module: false
  inputs: {a: ... n n}
  domain: det(a) != 0
  complex: true
  definition: cofactors(a)
  backward:
    a: cofactor_derivative(conj(a), g)

# The provers need the inverse. Both sides are polynomials, so they agree at singular matrices too.
cofactor_derivative:
  summary: The derivative of the cofactors at `a` in the direction `e`.
  module: false
  inputs: {a: ... n n, e: ... n n}
  domain: det(a) != 0
  complex: true
  matrices: true
  definition: cofactor_derivative(a, e)
  backward:
    a: |
      inverse = inv(conj(a))
      p, q = inverse @ conj(e), inverse @ g
      left, right = p @ conj(cofactors(a)).mT, q @ conj(cofactors(a)).mT
      by_p, by_q = einsum("...ii", p)[..., None, None], einsum("...ii", q)[..., None, None]
      along = sum(g * conj(out), (-2, -1), keepdims=True) * inverse
      (along - by_q * left - by_p * right + p @ right + q @ left).mT
    e: cofactor_derivative(conj(a), g)

log_abs_det:
  summary: The logarithm of the determinant's absolute value.
  module: false
  inputs: {a: ... n n}
  complex: true
  definition: log(abs(det(a)))
  forward: slogdet(a)[1]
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
  tangent: |
    slope = sum(a_dot * inv(a).mT, (-2, -1))
    1j * imag(slope) * phase if iscomplexobj(a) else zeros_like(phase), real(slope)
