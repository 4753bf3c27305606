gammaln:
  summary: The logarithm of the gamma function's absolute value.
  inputs: [x]
  definition: gammaln(x)
  backward:
    x: g * digamma(x)

digamma:
  summary: The derivative of gammaln.
  inputs: [x]
  definition: digamma(x)
  backward:
    x: g * polygamma(1, x)

polygamma:
  summary: The n-th derivative of digamma.
  module: false
  inputs: [x]
  params: {n: {kind: number}}
  signature: n, x
  definition: polygamma(n, x)
  backward:
    x: g * polygamma(n + 1, x)
