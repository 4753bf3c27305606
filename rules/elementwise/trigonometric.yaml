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
  # 1 - out**2 would lose both tails.
  backward:
    x: |
      sech_x = conj(sech(x))
      g * sech_x * sech_x
  tangent: |
    sech_x = sech(x)
    x_dot * (sech_x * sech_x)

sech:
  summary: The hyperbolic secant.
  module: false
  inputs: [x]
  complex: true
  definition: 1 / cosh(x)
  # NumPy vectorises exp on more processors than cosh. 1 over a complex infinity is NaN, not 0.
  forward: |
    if iscomplexobj(x):
        return where(isinf(cosh(x)), 0, 1 / cosh(x))
    growth = exp(x)
    2 / (growth + 1 / growth)
  backward:
    x: -g * conj(out * tanh(x))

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
