linear:
  summary: An affine map of the last axis, with one row of weight for each output.
  inputs: {input: ... k, weight: m k, bias: m}
  optional: [bias]
  definition: |
    product = input @ weight.T
    product if bias is None else product + bias
  output_shape: (*input.shape[:-1], weight.shape[0])
  backward:
    input: g @ weight
    weight: einsum_onto("...m,...k->...mk", weight.shape, g, input)
    bias: g
