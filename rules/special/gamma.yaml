gamma:
  summary: The gamma function.
  inputs: [z]
  complex: true
  definition: gamma(z)
  backward:
    z: g * conj(out * digamma(z))

rgamma:
  summary: One over the gamma function. It is 0 at that function's poles, and smooth there.
  inputs: [z]
  complex: true
  definition: rgamma(z)
  backward:
    z: |
      at_pole = (z.imag == 0) & (z.real <= 0) & (z.real % 1 == 0)
      g * conj(where(at_pole, cos(pi * z) * gamma(1 - z), -out * digamma(z)))

gammaln:
  summary: The logarithm of the gamma function's absolute value.
  inputs: [x]
  definition: gammaln(x)
  backward:
    x: g * digamma(x)

gammasgn:
  summary: The sign of the gamma function. Its gradient is 0.
  inputs: [x]
  definition: gammasgn(x)
  backward:
    x: zeros_like(x)

digamma:
  summary: The derivative of the gamma function's logarithm.
  inputs: [x]
  complex: true
  definition: digamma(x)
  backward:
    x: g * conj(polygamma(1, x))

polygamma:
  summary: The n-th derivative of digamma.
  inputs: [x]
  params: {n: {kind: array}}
  signature: n, x
  complex: true
  definition: polygamma(n, x)
  backward:
    x: g * conj(polygamma(n + 1, x))

polygamma_difference:
  summary: How polygamma changes over a step h, computed without cancellation when h is short.
  module: false
  inputs: [x, h]
  params: {n: {kind: array}}
  signature: n, x, h
  definition: polygamma(n, x + h) - polygamma(n, x)
  forward: polygamma_difference(n, x, h)
  backward:
    x: g * polygamma_difference(n + 1, x, h)
    h: g * polygamma(n + 1, x + h)
  # Beyond, x + h may round to a pole.
  limits: {float32: h >= -1e4, float64: h >= -1e12}

beta:
  summary: The beta function.
  inputs: [a, b]
  definition: gamma(a) * gamma(b) * rgamma(a + b)
  forward: beta(a, b)
  # At a pole of gamma(a + b) the output is 0, and only the slope of rgamma is left.
  backward: |
    total = a + b
    at_pole = (total <= 0) & (total % 1 == 0)
    crossing = gamma(a) * gamma(b) * cos(pi * total) * gamma(1 - total)
    da = g * where(at_pole, crossing, -out * polygamma_difference(0, a, b))
    db = g * where(at_pole, crossing, -out * polygamma_difference(0, b, a))
    da, db
  # Beyond, the output overflows.
  limits:
    float32: betaln(a, b) <= 88
    float64: betaln(a, b) <= 709

betaln:
  summary: The logarithm of the beta function's absolute value.
  inputs: [a, b]
  definition: gammaln(a) + gammaln(b) - gammaln(a + b)
  forward: betaln(a, b)
  backward:
    a: -g * polygamma_difference(0, a, b)
    b: -g * polygamma_difference(0, b, a)

multigammaln:
  summary: The logarithm of the multivariate gamma function in d dimensions.
  inputs: [a]
  params: {d: {kind: size}}
  domain: a > (d - 1) / 2
  definition: |
    shifted = expand_dims(a, -1) - as_dtype(arange(d), a.dtype) / 2
    sum(gammaln(shifted), axis=-1) + d * (d - 1) / 4 * log(pi)
  output_shape: a.shape
  backward:
    a: g * sum(digamma(shifted), axis=-1)

loggamma:
  summary: The principal branch of the logarithm of the gamma function.
  inputs: [z]
  complex: true
  definition: loggamma(z)
  backward:
    z: g * conj(digamma(z))
