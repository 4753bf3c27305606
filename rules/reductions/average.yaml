average:
  summary: The mean over axes, weighted if weights are given in the shape of a or of those axes.
  inputs: [a, weights]
  optional: [weights]
  params: {axis: None, keepdims: false}
  signature: a, axis, weights, *, keepdims
  complex: true
  definition: |
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    aligned = reshape(weights, weight_shape(weights.shape, a.shape, axis))
    sum(a * aligned, axis, keepdims=keepdims) / sum(aligned, axis, keepdims=keepdims)
