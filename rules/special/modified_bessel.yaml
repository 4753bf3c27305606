# In the modules the order is a param. Its gradient comes from the rules of orders.yaml.

i0:
  summary: The modified Bessel function of the first kind, of order 0.
  inputs: [x]
  definition: i0(x)
  backward:
    x: g * i1(x)

i1:
  summary: The modified Bessel function of the first kind, of order 1.
  inputs: [x]
  definition: i1(x)
  backward:
    x: g * where(x == 0, 0.5, i0(x) - out / x)

iv:
  summary: The modified Bessel function of the first kind. The module has no gradient in v.
  inputs: [z]
  params:
    v: {kind: array, differentiable: iv_partial}
  signature: v, z
  # Below, SciPy's underflows too early.
  limits: {float64: (z == 0) | (abs(z) >= 1e-79)}
  complex: true
  definition: iv(v, z)
  backward:
    z: g * conj(iv(v - 1, z) + iv(v + 1, z)) / 2

ive:
  summary: iv(v, z) * exp(-abs(z.real)), without overflow. The module has no gradient in v.
  inputs: [z]
  params:
    v: {kind: array, differentiable: ive_partial}
  signature: v, z
  # Beyond, SciPy's gives NaN or underflows too early, and the gradient's terms cancel.
  limits:
    float32: abs(z) <= 750
    float64: (z == 0) | (abs(z) >= 1.4e-285) & (abs(z) <= 1.3e7)
  complex: true
  definition: iv(v, z) * exp(-abs(z.real))
  forward: ive(v, z)
  backward:
    z: g * conj(ive(v - 1, z) + ive(v + 1, z)) / 2 - sign(z.real) * real(g * conj(out))

k0:
  summary: The modified Bessel function of the second kind, of order 0.
  inputs: [x]
  definition: k0(x)
  backward:
    x: -g * k1(x)

k1:
  summary: The modified Bessel function of the second kind, of order 1.
  inputs: [x]
  definition: k1(x)
  backward:
    x: -g * (k0(x) + out / x)

kv:
  summary: The modified Bessel function of the second kind. The module has no gradient in v.
  inputs: [z]
  params:
    v: {kind: array, differentiable: kv_partial}
  signature: v, z
  complex: true
  definition: kv(v, z)
  backward:
    z: -g * conj(kv(v - 1, z) + kv(v + 1, z)) / 2
  # Below, SciPy's overflows too early.
  limits: {float64: abs(z) >= 1e-304}
