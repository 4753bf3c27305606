log2:
  summary: The logarithm to base 2.
  inputs: [x]
  complex: true
  definition: log2(x)
  backward:
    x: g / log(2) / conj(x)

log10:
  summary: The logarithm to base 10.
  inputs: [x]
  complex: true
  definition: log10(x)
  backward:
    x: g / log(10) / conj(x)

exp2:
  summary: 2 to the power x.
  inputs: [x]
  complex: true
  definition: exp2(x)
  backward:
    x: g * log(2) * conj(out)

logaddexp2:
  summary: The logarithm to base 2 of a sum of two powers of 2, without overflow.
  inputs: [x1, x2]
  definition: log2(exp2(x1) + exp2(x2))
  forward: logaddexp2(x1, x2)
  backward:
    x1: g / (1 + exp2(x2 - x1))
    x2: g / (1 + exp2(x1 - x2))
