# The derivatives in a, b and c have no closed form, so these are params. The limits are as far as
# the verifier's own values go.

hyp1f1:
  summary: Kummer's confluent hypergeometric function. It has no gradient in a or b.
  inputs: [x]
  params: {a: {kind: array}, b: {kind: array}}
  signature: a, b, x
  domain: b > 0
  limits: {float32: &tried "abs(a) <= 40 and b <= 40 and abs(x) <= 100", float64: *tried}
  definition: hyp1f1(a, b, x)
  backward:
    x: g * (a / b) * hyp1f1(a + 1, b + 1, x)

hyp2f1:
  summary: Gauss's hypergeometric function, below 1. It has no gradient in a, b or c.
  inputs: [z]
  params: {a: {kind: array}, b: {kind: array}, c: {kind: array}}
  signature: a, b, c, z
  domain: c > 0 and z < 1
  limits: {float32: &seen "abs(a) <= 40 and abs(b) <= 40 and c <= 40 and z >= -100", float64: *seen}
  definition: hyp2f1(a, b, c, z)
  backward:
    z: g * (a * b / c) * hyp2f1(a + 1, b + 1, c + 1, z)

# The usual formulas in K and E cancel near m = 0.

ellipk:
  summary: The complete elliptic integral of the first kind.
  inputs: [m]
  domain: m < 1
  limits: {float64: m >= -1e6}
  definition: ellipk(m)
  backward:
    m: g * (pi / 8) * hyp2f1(1.5, 1.5, 2, m)

ellipe:
  summary: The complete elliptic integral of the second kind.
  inputs: [m]
  domain: m < 1
  limits: {float64: m <= 1 - 1e-12}
  definition: ellipe(m)
  backward:
    m: g * (-pi / 8) * hyp2f1(0.5, 1.5, 2, m)
