# In the modules a and b are params. Their gradients come from the rules of shapes.yaml.

gammainc:
  summary: The regularised lower incomplete gamma function. The module has no gradient in a.
  inputs: [x]
  params:
    a: {kind: array, differentiable: gammainc_in_shape}
  signature: a, x
  definition: gammainc(a, x)
  backward:
    x: g * exp(xlogy(a - 1, x) - x - gammaln(a))

gammaincc:
  summary: 1 - gammainc(a, x), accurate in the right tail. The module has no gradient in a.
  inputs: [x]
  params:
    a: {kind: array, differentiable: gammaincc_in_shape}
  signature: a, x
  definition: 1 - gammainc(a, x)
  forward: gammaincc(a, x)
  backward:
    x: -g * exp(xlogy(a - 1, x) - x - gammaln(a))

betainc:
  summary: The regularised incomplete beta function. The module has no gradient in a or b.
  inputs: [x]
  params:
    a: {kind: array, differentiable: betainc_in_shapes}
    b: {kind: array, differentiable: betainc_in_shapes}
  signature: a, b, x
  definition: betainc(a, b, x)
  backward:
    x: g * exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
