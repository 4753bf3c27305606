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

embedding:
  summary: The rows of weight that input names. Row padding_idx gets no gradient.
  inputs: {weight: rows k}
  params:
    input: {kind: indices, samples: [1, 2]}
    padding_idx: {default: None, kind: integer, samples: [0, 1, -1]}
    max_norm: {default: None, choices: [None]}
    norm_type: {default: 2.0, choices: [2.0]}
    scale_grad_by_freq: {default: false, choices: [false]}
    sparse: {default: false, choices: [false]}
  signature: input, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
  domain: >-
    (padding_idx is None or -len(weight) <= padding_idx < len(weight))
    and max_norm is None and norm_type == 2 and not scale_grad_by_freq and not sparse
  definition: |
    rows = class_indices(input, len(weight))
    take(weight, rows, 0)
  output_shape: (*input.shape, weight.shape[1])
  backward:
    weight: |
      sums = scatter_add(g, rows, weight.shape)
      if padding_idx is None:
          return sums
      where(arange(len(weight))[:, None] == padding_idx % len(weight), 0, sums)
  tangent: |
    if padding_idx is None:
        return take(weight_dot, rows, 0)
    take(where(arange(len(weight))[:, None] == padding_idx % len(weight), 0, weight_dot), rows, 0)
  frozen:
    weight: padding_idx is not None and arange(len(weight))[:, None] == padding_idx % len(weight)
  examples:
    - array([[0, 2], [2, 3]]), signed(4, 3), padding_idx=-2
    - array([1, 1, 0]), signed(2, 3)
    - array(1), signed(2, 3)
    - array([2, 0, 2]), signed(3, 2), 0
