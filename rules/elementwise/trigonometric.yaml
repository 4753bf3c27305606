sin:
  summary: The sine.
  inputs: [x]
  complex: true
  definition: sin(x)
  backward:
    x: g * conj(cos(x))

cos:
  summary: The cosine.
  inputs: [x]
  complex: true
  definition: cos(x)
  backward:
    x: -g * conj(sin(x))

sinh:
  summary: The hyperbolic sine.
  inputs: [x]
  complex: true
  definition: sinh(x)
  backward:
    x: g * conj(cosh(x))

cosh:
  summary: The hyperbolic cosine.
  inputs: [x]
  complex: true
  definition: cosh(x)
  backward:
    x: g * conj(sinh(x))

tanh:
  summary: The hyperbolic tangent.
  inputs: [x]
  complex: true
  definition: tanh(x)
  # 1 - out**2 would lose both tails. Dividing by a complex infinity gives NaN, not 0.
  backward:
    x: |
      c = conj(cosh(x))
      where(isinf(c), 0, g / c / c) if iscomplexobj(x) else g / c / c

sinc:
  summary: sin(pi * x) / (pi * x), and 1 at 0.
  inputs: [x]
  complex: true
  definition: where(x == 0, 1, sin(pi * x) / (pi * x))
  forward: sinc(x)
  backward:
    x: g * conj(sinc_slope(x))
  # Beyond, pi * x overflows and NumPy gives NaN.
  limits: {float32: abs(x) <= 1e38, float64: abs(x) <= 5e307}

sinc_slope:
  summary: The derivative of sinc, computed without cancellation near 0.
  module: false
  inputs: [x]
  complex: true
  definition: where(x == 0, 0, (cos(pi * x) - sinc(x)) / x)
  forward: sinc_slope(x)
  backward:
    x: g * conj(where(x == 0, -pi * pi / 3, -pi * pi * sinc(x) - 2 * out / x))
  limits: {float32: abs(x) <= 1e38, float64: abs(x) <= 5e307}
