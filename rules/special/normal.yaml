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
