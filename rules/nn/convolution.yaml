# `unfold` lays out sliding windows as (..., i, j, y, x): entry (i, j) of the window at (y, x).
# `unfold_matmul`, `matmul_fold` and `unfold_outer` are its products, computed block by block.

conv2d:
  summary: Each filter's product with every window of an image, over the channels of its group.
  inputs:
    input: groups*c h w | n groups*c h w
    weight: groups*f c kh kw
    bias: groups*f
  optional: [bias]
  params:
    stride: {default: 1, kind: opaque, samples: [1, 1, 2, "1, 2"]}
    padding: {default: 0, kind: opaque, samples: [0, 1, "2, 1", "'same'", "'valid'"]}
    dilation: {default: 1, kind: opaque, samples: [1, 1, 2, "2, 1"]}
    groups: {default: 1, kind: size}
  definition: |
    kernel = weight.shape[2:]
    steps = window_steps(kernel, stride, padding, dilation)
    count = window_count(input.shape[-2:], kernel, steps)
    images = reshape(input, (-1, groups, weight.shape[1], *input.shape[-2:]))
    filters = reshape(weight, (groups, -1, *weight.shape[1:]))
    maps = einsum("gfcij,ngcijyx->ngfyx", filters, unfold(images, kernel, count, steps))
    product = reshape(maps, (*input.shape[:-3], weight.shape[0], *count))
    product if bias is None else product + bias[:, None, None]
  forward: |
    size, kernel = input.shape[-2:], weight.shape[2:]
    steps = window_steps(kernel, stride, padding, dilation)
    count = window_count(size, kernel, steps)
    images = reshape(input, (-1, groups, weight.shape[1], *size))
    filters = reshape(weight, (groups, -1, *weight.shape[1:]))
    maps = unfold_matmul(images, filters, count, steps)
    product = reshape(maps, (*input.shape[:-3], weight.shape[0], *count))
    product if bias is None else product + bias[:, None, None]
  output_shape: |
    steps = window_steps(weight.shape[2:], stride, padding, dilation)
    (*input.shape[:-3], weight.shape[0], *window_count(input.shape[-2:], weight.shape[2:], steps))
  backward: |
    dmaps = reshape(g, (-1, *filters.shape[:2], *count))
    dimages = matmul_fold(dmaps, filters, size, steps)
    dfilters = unfold_outer(images, dmaps, kernel, steps)
    dbias = reshape(sum(dmaps, axis=(0, 3, 4)), -1)
    reshape(dimages, input.shape), reshape(dfilters, weight.shape), dbias
  examples:
    - signed(2, 4, 3, 3), signed(2, 2, 2, 3), signed(2), padding="same", groups=2
    - signed(2, 4, 5), signed(4, 1, 2, 2), stride=(1, 2), padding=(2, 1), dilation=2, groups=2

conv1d:
  summary: Each filter's product with every window of a sequence, over the channels of its group.
  inputs:
    input: groups*c length | n groups*c length
    weight: groups*f c k
    bias: groups*f
  optional: [bias]
  params:
    stride: {default: 1, kind: opaque, samples: [1, 1, 2, "3,"]}
    padding: {default: 0, kind: opaque, samples: [0, 1, "2,", "'same'", "'valid'"]}
    dilation: {default: 1, kind: opaque, samples: [1, 1, 2]}
    groups: {default: 1, kind: size}
  # A sequence is an image of one column.
  definition: |
    length, taps = input.shape[-1], weight.shape[2]
    size, kernel = (length, 1), (taps, 1)
    steps = window_steps(weight.shape[2:], stride, padding, dilation)
    count = window_count(size, kernel, steps)
    images = reshape(input, (-1, groups, weight.shape[1], *size))
    filters = reshape(weight, (groups, -1, weight.shape[1], *kernel))
    maps = unfold_matmul(images, filters, (count[0], 1), steps)
    product = reshape(maps, (*input.shape[:-2], weight.shape[0], count[0]))
    product if bias is None else product + bias[:, None]
  output_shape: |
    steps = window_steps(weight.shape[2:], stride, padding, dilation)
    count = window_count((input.shape[-1], 1), (weight.shape[2], 1), steps)
    (*input.shape[:-2], weight.shape[0], count[0])
  backward: |
    dmaps = reshape(g, (-1, *filters.shape[:2], count[0], 1))
    dimages = matmul_fold(dmaps, filters, size, steps)
    dfilters = unfold_outer(images, dmaps, kernel, steps)
    dbias = reshape(sum(dmaps, axis=(0, 3, 4)), -1)
    reshape(dimages, input.shape), reshape(dfilters, weight.shape), dbias
  examples:
    - signed(2, 4, 5), signed(2, 2, 2), signed(2), padding="same", dilation=3, groups=2
    - signed(2, 7), signed(4, 2, 3), stride=2, padding=1

conv_transpose2d:
  summary: The transpose of conv2d. Each entry adds its multiple of the filters to a window.
  inputs:
    input: groups*c h w | n groups*c h w
    weight: groups*c f kh kw
    bias: groups*f
  optional: [bias]
  params:
    stride: {default: 1, kind: opaque, samples: [1, 2, "1, 2"]}
    padding: {default: 0, kind: opaque, samples: [0, 0, 1, "1, 0"]}
    output_padding: {default: 0, kind: opaque, samples: [0, 0, 1, "0, 1"]}
    groups: {default: 1, kind: size}
    dilation: {default: 1, kind: opaque, samples: [1, 1, 2, "2, 1"]}
  definition: |
    count, kernel = input.shape[-2:], weight.shape[2:]
    steps = transposed_steps(stride, padding, dilation)
    size = covered_size(count, kernel, steps, output_padding)
    filters = reshape(weight, (groups, -1, *weight.shape[1:]))
    maps = reshape(input, (-1, *filters.shape[:2], *count))
    images = matmul_fold(maps, filters, size, steps)
    product = reshape(images, (*input.shape[:-3], groups * weight.shape[1], *size))
    product if bias is None else product + bias[:, None, None]
  output_shape: |
    steps = transposed_steps(stride, padding, dilation)
    size = covered_size(input.shape[-2:], weight.shape[2:], steps, output_padding)
    (*input.shape[:-3], groups * weight.shape[1], *size)
  backward: |
    dimages = reshape(g, (-1, groups, weight.shape[1], *size))
    dmaps = unfold_matmul(dimages, filters, count, steps)
    dfilters = unfold_outer(dimages, maps, kernel, steps)
    dbias = reshape(sum(dimages, axis=(0, 3, 4)), -1)
    reshape(dmaps, input.shape), reshape(dfilters, weight.shape), dbias
  examples:
    - signed(2, 4, 2, 3), signed(4, 1, 2, 3), signed(2), stride=2, output_padding=1, groups=2
    - signed(2, 3, 3), signed(2, 3, 2, 2), stride=(1, 2), padding=(1, 0), dilation=2
