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
