# In the modules the order is a param. Its gradient comes from the rules of orders.yaml.

j0:
  summary: The Bessel function of the first kind, of order 0.
  inputs: [x]
  definition: j0(x)
  backward:
    x: -g * j1(x)

j1:
  summary: The Bessel function of the first kind, of order 1.
  inputs: [x]
  definition: j1(x)
  backward:
    x: g * where(x == 0, 0.5, j0(x) - out / x)

jv:
  summary: The Bessel function of the first kind. The module has no gradient in v.
  inputs: [z]
  params:
    v: {kind: array, differentiable: jv_partial}
  signature: v, z
  # Below, SciPy's underflows too early.
  limits: {float64: (z == 0) | (abs(z) >= 1.4e-285)}
  complex: true
  definition: jv(v, z)
  backward:
    z: g * conj(jv(v - 1, z) - jv(v + 1, z)) / 2

jn:
  summary: The Bessel function of the first kind, which is jv.
  inputs: [z]
  params:
    v: {kind: array, differentiable: true}
  signature: v, z
  # Below, SciPy's underflows too early.
  limits: {float64: (z == 0) | (abs(z) >= 1.4e-285)}
  complex: true
  definition: jv(v, z)

y0:
  summary: The Bessel function of the second kind, of order 0.
  inputs: [x]
  definition: y0(x)
  backward:
    x: -g * y1(x)

y1:
  summary: The Bessel function of the second kind, of order 1.
  inputs: [x]
  definition: y1(x)
  backward:
    x: g * (y0(x) - out / x)

yn:
  summary: The Bessel function of the second kind, of whole order n, in which it has no gradient.
  inputs: [x]
  params: {n: {kind: array}}
  signature: n, x
  definition: |
    order = trunc(n)
    yn(order, x)
  backward:
    x: g * (yn(order - 1, x) - yn(order + 1, x)) / 2
