max_pool2d:
  summary: The largest entry of each window of an image. The first of equal ones gets the gradient.
  inputs: {input: c h w | n c h w}
  params:
    kernel_size: {kind: opaque, samples: [1, 2, 2, "3, 2"]}
    stride: {default: None, kind: opaque, samples: [1, "2, 1"]}
    padding: {default: 0, kind: opaque, samples: [0, 1, "1, 0"]}
    dilation: {default: 1, kind: opaque, samples: [1, 1, "2, 1"]}
    ceil_mode: false
    return_indices: {default: false, choices: [false]}
  domain: not return_indices
  definition: |
    kernel = window_shape(kernel_size)
    steps = pooling_steps(kernel, stride, padding, dilation)
    count = window_count(input.shape[-2:], kernel, steps, ceil_mode)
    winners = window_argmax(input, kernel, count, steps)
    take(input, winners)
  backward:
    input: reshape(scatter_add(g, winners, (input.size,)), input.shape)
  examples:
    - signed(2, 5, 6), 3, 2, 1, ceil_mode=True
    - signed(1, 2, 5, 6), 2, 1, dilation=(2, 1)

avg_pool2d:
  summary: The mean of each window of an image.
  inputs: {input: c h w | n c h w}
  params:
    kernel_size: {kind: opaque, samples: [1, 2, 2, "3, 2"]}
    stride: {default: None, kind: opaque, samples: [1, "2, 1"]}
    padding: {default: 0, kind: opaque, samples: [0, 1, "1, 0"]}
    ceil_mode: false
    count_include_pad: true
    divisor_override: None
  domain: divisor_override is None or divisor_override != 0
  definition: |
    size, kernel = input.shape[-2:], window_shape(kernel_size)
    steps = pooling_steps(kernel, stride, padding, 1)
    count = window_count(size, kernel, steps, ceil_mode)
    totals = window_sum(input, kernel, count, steps)
    if divisor_override is None:
        return totals / window_areas(size, kernel, count, steps, count_include_pad, input.dtype)
    totals / divisor_override
  examples:
    - signed(2, 5, 6), 3, 2, 1, ceil_mode=True
    - signed(1, 2, 5, 6), (3, 2), 2, 1, ceil_mode=True, count_include_pad=False
    - signed(2, 4, 4), 2, divisor_override=3

adaptive_avg_pool2d:
  summary: The means of as many evenly spread windows as give an image this size.
  inputs: {input: c h w | n c h w}
  params:
    output_size: {kind: opaque, samples: [1, 2, "3, 2", "None, 2"]}
  definition: |
    resample(input, pooled_size(input.shape[-2:], output_size), interpolation(2, "area"))
  examples: ["signed(2, 5, 7), (3, 4)"]

interpolate:
  summary: Resize a sequence, an image or a volume, from its nearest entries or between them.
  inputs: {input: n c w | n c h w | n c d h w}
  params:
    size: {default: None, kind: opaque, samples: [2, 3, "4, 1"]}
    scale_factor: {default: None, kind: opaque, samples: [2, 1.5]}
    mode:
      default: nearest
      kind: opaque
      samples: ["'nearest'", "'nearest-exact'", "'area'", "'linear'", "'bilinear'", "'bicubic'", "'trilinear'"]
    align_corners: {default: None, kind: opaque, samples: ["True"]}
    recompute_scale_factor: {default: None, kind: opaque, samples: ["True"]}
    antialias: {default: false, choices: [false]}
  domain: not antialias
  definition: |
    lengths = scaled_size(input.shape[2:], size, scale_factor)
    methods = interpolation(input.ndim - 2, mode, align_corners, scale_factor, recompute_scale_factor)
    resample(input, lengths, methods)
  examples:
    - signed(1, 2, 3, 4), scale_factor=2
    - signed(1, 2, 3, 4), (5, 3), mode="bilinear", align_corners=True
    - signed(1, 1, 4, 5), scale_factor=1.3, mode="bicubic"
    - signed(2, 1, 5), scale_factor=1.5, mode="linear", recompute_scale_factor=True
