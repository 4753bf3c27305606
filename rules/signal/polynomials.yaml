polyval:
  summary: A polynomial at each x, given its coefficients from the highest power down.
  inputs: {p: n, x: ...}
  complex: true
  integer: true
  definition: polynomial(p, x, 0)
  output_shape: x.shape
  backward:
    p: power_sums(g, conj(x), len(p), 0)
    x: |
      exponents = len(p) - 1 - arange(len(p))
      g * conj(polynomial(p * exponents, x, 1))
  tangent: |
    exponents = len(p) - 1 - arange(len(p))
    polynomial(p_dot, x, 0) + x_dot * polynomial(p * exponents, x, 1)

polynomial:
  summary: A polynomial with every exponent lowered, less the terms that then have a negative one.
  module: false
  inputs: {p: n, x: ...}
  params: {lowered: {default: 0, kind: integer}}
  domain: lowered >= 0
  complex: true
  definition: polynomial(p, x, lowered)
  backward:
    p: power_sums(g, conj(x), len(p), lowered)
    x: |
      exponents = len(p) - 1 - lowered - arange(len(p))
      g * conj(polynomial(p * exponents, x, lowered + 1))

power_sums:
  summary: For each coefficient of such a polynomial, the weighted sum of the powers that it multiplies.
  module: false
  inputs: [weights, x]
  params: {count: {kind: size}, lowered: {default: 0, kind: integer}}
  domain: lowered >= 0
  complex: true
  definition: power_sums(weights, x, count, lowered)
  backward:
    weights: polynomial(g, conj(x), lowered)
    x: |
      exponents = count - 1 - lowered - arange(count)
      conj(weights) * polynomial(g * exponents, conj(x), lowered + 1)
