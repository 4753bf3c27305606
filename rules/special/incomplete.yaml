# The derivatives in a and b have no closed form, so these are params.

gammainc:
  summary: The regularised lower incomplete gamma function. It has no gradient in a.
  inputs: [x]
  params: {a: {kind: array}}
  signature: a, x
  definition: gammainc(a, x)
  backward:
    x: g * exp(xlogy(a - 1, x) - x - gammaln(a))

gammaincc:
  summary: 1 - gammainc(a, x), accurate in the right tail. It has no gradient in a.
  inputs: [x]
  params: {a: {kind: array}}
  signature: a, x
  definition: 1 - gammainc(a, x)
  forward: gammaincc(a, x)
  backward:
    x: -g * exp(xlogy(a - 1, x) - x - gammaln(a))

betainc:
  summary: The regularised incomplete beta function. It has no gradient in a or b.
  inputs: [x]
  params: {a: {kind: array}, b: {kind: array}}
  signature: a, b, x
  definition: betainc(a, b, x)
  backward:
    x: g * exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
