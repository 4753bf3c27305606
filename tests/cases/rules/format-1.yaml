# Every key and param kind of the first release of format 1. Never edit this: it must stay valid.
vjpgen: 1

scaled_rows:
  summary: Scale each row, then by a weight, and add a bias.
  inputs: {x: "m n", weight: n, bias: "n | 1"}
  optional: [bias]
  params: {eps: 1e-6}
  signature: x, weight, eps, bias
  domain: eps > 0
  definition: x * eps * weight + (0 if bias is None else bias)
  forward: |
    scaled = x * eps
    scaled * weight if bias is None else scaled * weight + bias
  backward:
    x: g * weight * eps
    weight: g * scaled
    bias: g
  output_shape: x.shape
  examples: ["ones((2, 3)), ones(3)"]

larger:
  inputs: [x, y]
  integer: true
  definition: np.maximum(x, y)
  backward: g * (x >= y), g * (x < y)
  kinks:
    x == y: g, 0

quick_sigmoid:
  inputs: x
  definition: expit(x)
  backward: g * out * (1 - out)
  limits: {float32: x <= 7, float64: x <= 17}
---
rotated:
  inputs: [z]
  complex: true
  definition: 1j * z
  backward: -1j * g
  limits: true
  tested: A rule may give a reason that it turns out not to need.

hidden: &hidden {inputs: [x], definition: 0, module: false}

every_kind:
  inputs: {x: "channels*pixels", y: "... *block"}
  params:
    channels: {kind: size}
    block: {kind: shape}
    keep: {kind: mask}
    subscripts: {kind: equation}
    scale: {default: inf, kind: number}
    axis: "(0, 1)"
    axes: {default: None, kind: permutation}
    keepdims: false
    mode: {default: a, choices: [a, b, 2]}
    dtype: null
  signature: [x, y, channels, block, keep, subscripts, "*", scale, axis, axes, keepdims, mode, dtype]
  module: false
  definition: |
    total = sum(x)
    for i in range(2):
        total += sum(transpose(y, axes), axis=axis, keepdims=keepdims)
    if mode == "a":
        return total
    -total

any_number:
  <<: *hidden
  inputs: ["*operands"]
  params: {subscripts: {}}
  signature: subscripts, *operands
  definition: einsum(subscripts, *operands)
