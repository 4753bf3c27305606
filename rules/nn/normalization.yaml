layer_norm:
  summary: Standardise over the trailing axes, then scale and shift.
  inputs: {input: "... *normalized_shape", weight: "*normalized_shape", bias: "*normalized_shape"}
  optional: [weight, bias]
  params: {normalized_shape: {kind: shape}, eps: 1e-5}
  signature: input, normalized_shape, weight, bias, eps
  domain: eps >= 0
  definition: |
    axes = tuple(range(-len(normalized_shape), 0))
    centred = input - mean(input, axes, keepdims=True)
    normed = centred / sqrt(mean(centred**2, axes, keepdims=True) + eps)
    normed * (1 if weight is None else weight) + (0 if bias is None else bias)
  forward: |
    axes = tuple(range(-len(normalized_shape), 0))
    centred = input - mean(input, axes, keepdims=True)
    variance = mean(centred * centred, axes, keepdims=True)
    spread = sqrt(variance + eps)
    normed = centred / spread
    if weight is None:
        return normed if bias is None else normed + bias
    scaled = normed * weight
    scaled if bias is None else scaled + bias
  backward:
    input: |
      dnormed = g if weight is None else g * weight
      along = mean(dnormed * normed, axes, keepdims=True)
      offset = mean(dnormed, axes, keepdims=True)
      (normed * -along + dnormed - offset) / spread
    weight: g * normed
    bias: g
