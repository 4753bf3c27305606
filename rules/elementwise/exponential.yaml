exp:
  summary: The exponential.
  inputs: [x]
  complex: true
  definition: exp(x)
  backward:
    x: g * conj(out)

expm1:
  summary: exp(x) - 1, accurate near 0.
  inputs: [x]
  complex: true
  definition: exp(x) - 1
  forward: expm1(x)
  backward:
    x: g * conj(exp(x))

log:
  summary: The natural logarithm.
  inputs: [x]
  complex: true
  definition: log(x)
  backward:
    x: g / conj(x)

log1p:
  summary: log(1 + x), accurate near 0.
  inputs: [x]
  complex: true
  definition: log(1 + x)
  # For complex values NumPy rounds 1 + x. What that loses is put back, to first order.
  forward: |
    if not iscomplexobj(x):
        return log1p(x)
    rounded = 1 + x
    log(rounded) + where(abs(x) < 0.5, (x - (rounded - 1)) / rounded, 0)
  backward:
    x: g / conj(1 + x)

logaddexp:
  summary: The logarithm of a sum of two exponentials, without overflow.
  inputs: [x1, x2]
  definition: log(exp(x1) + exp(x2))
  forward: logaddexp(x1, x2)
  backward:
    x1: g * expit(x1 - x2)
    x2: g * expit(x2 - x1)

expit:
  summary: The logistic sigmoid.
  inputs: [x]
  definition: 1 / (1 + exp(-x))
  # out * (1 - out) would lose the right tail.
  backward:
    x: g * out * expit(-x)
  tangent: x_dot * (out * expit(-x))
