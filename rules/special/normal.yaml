erf:
  summary: The error function.
  inputs: [x]
  complex: true
  definition: erf(x)
  backward:
    x: g * (2 / sqrt(pi)) * conj(exp(-x * x))

erfc:
  summary: 1 - erf(x), accurate in the right tail.
  inputs: [x]
  complex: true
  definition: erfc(x)
  backward:
    x: g * (-2 / sqrt(pi)) * conj(exp(-x * x))

ndtr:
  summary: The standard normal distribution function.
  inputs: [x]
  complex: true
  definition: erfc(-x / sqrt(2)) / 2
  forward: ndtr(x)
  backward:
    x: g / sqrt(2 * pi) * conj(exp(-0.5 * x * x))

log_ndtr:
  summary: The logarithm of the standard normal distribution function, accurate in both tails.
  inputs: [x]
  complex: true
  definition: log(ndtr(x))
  forward: log_ndtr(x)
  # Far left, both the density and ndtr underflow.
  backward:
    x: g * sqrt(2 / pi) / conj(erfcx(-x / sqrt(2)))

erfcx:
  summary: exp(x**2) * erfc(x), without overflow in the right tail.
  inputs: [x]
  complex: true
  definition: exp(x * x) * erfc(x)
  forward: erfcx(x)
  backward:
    x: g * conj(erfcx_slope(x))

erfcx_slope:
  summary: The derivative of erfcx, computed without cancellation in the right tail.
  module: false
  inputs: [x]
  complex: true
  definition: 2 * x * erfcx(x) - 2 / sqrt(pi)
  forward: erfcx_slope(x)
  backward:
    x: 2 * g * conj(erfcx(x) + x * out)
  limits: {float32: x <= 30, float64: x <= 4000}

erfinv:
  summary: The inverse of the error function.
  inputs: [y]
  definition: erfinv(y)
  backward:
    y: g * (sqrt(pi) / 2) * exp(out * out)

erfcinv:
  summary: The inverse of erfc.
  inputs: [y]
  definition: erfinv(1 - y)
  forward: erfcinv(y)
  backward:
    y: g * (-sqrt(pi) / 2) * exp(out * out)

ndtri:
  summary: The quantile function of the standard normal distribution.
  inputs: [p]
  definition: -sqrt(2) * erfcinv(2 * p)
  forward: ndtri(p)
  backward:
    p: g * sqrt(2 * pi) * exp(out * out / 2)
