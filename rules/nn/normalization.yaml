# Where even a mean or a difference may overflow, the input is taken in units of 1e7.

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
    spread = root_mean_square(centred, eps, axes, True)
    if not greatest_entry(spread) <= 1e37:
        small = input * 1e-7
        gaps = small - mean(small, axes, keepdims=True)
        small_spread = root_mean_square(gaps, eps * 1e-14, axes, True)
        normed, scale = gaps / small_spread, 1e-7 / small_spread
    else:
        scale = 1 / spread
        normed = centred * scale
    if weight is None:
        return normed if bias is None else normed + bias
    scaled = normed * weight
    scaled if bias is None else scaled + bias
  backward:
    input: |
      dnormed = g if weight is None else g * weight
      along = mean(dnormed * normed, axes, keepdims=True)
      offset = mean(dnormed, axes, keepdims=True)
      (dnormed - (normed * along + offset)) * scale
    weight: g * normed
    bias: g

rms_norm:
  summary: Scale to unit root mean square over the trailing axes, then by a weight.
  inputs: {input: "... *normalized_shape", weight: "*normalized_shape"}
  optional: [weight]
  params: {normalized_shape: {kind: shape}, eps: None}
  signature: input, normalized_shape, weight, eps
  domain: eps is None or eps >= 0
  definition: |
    axes = tuple(range(-len(normalized_shape), 0))
    floor = finfo(input.dtype).eps if eps is None else eps
    input / sqrt(mean(input**2, axes, keepdims=True) + floor) * (1 if weight is None else weight)
  forward: |
    axes = tuple(range(-len(normalized_shape), 0))
    floor = finfo(input.dtype).eps if eps is None else eps
    spread = root_mean_square(input, floor, axes, True)
    normed = input / spread
    normed if weight is None else normed * weight
  backward:
    input: |
      dnormed = g if weight is None else g * weight
      (dnormed - normed * mean(dnormed * normed, axes, keepdims=True)) / spread
    weight: g * normed

group_norm:
  summary: Standardise each sample over each group of channels, then scale and shift each channel.
  inputs:
    input: n num_groups*c | n num_groups*c w | n num_groups*c h w | n num_groups*c d h w
    weight: num_groups*c
    bias: num_groups*c
  optional: [weight, bias]
  params: {num_groups: {kind: size}, eps: 1e-5}
  signature: input, num_groups, weight, bias, eps
  domain: eps >= 0
  definition: |
    axes = tuple(range(2, input.ndim + 1))
    by_group = (num_groups, input.shape[1] // num_groups)
    by_channel = (*by_group, *reduced_shape(input.shape[2:], None, True))
    grouped = reshape(input, (input.shape[0], *by_group, *input.shape[2:]))
    centred = grouped - mean(grouped, axes, keepdims=True)
    normed = centred / sqrt(mean(centred**2, axes, keepdims=True) + eps)
    scaled = normed if weight is None else normed * reshape(weight, by_channel)
    reshape(scaled if bias is None else scaled + reshape(bias, by_channel), input.shape)
  forward: |
    axes = tuple(range(2, input.ndim + 1))
    by_group = (num_groups, input.shape[1] // num_groups)
    by_channel = (*by_group, *reduced_shape(input.shape[2:], None, True))
    grouped = reshape(input, (input.shape[0], *by_group, *input.shape[2:]))
    centred = grouped - mean(grouped, axes, keepdims=True)
    spread = root_mean_square(centred, eps, axes, True)
    if not greatest_entry(spread) <= 1e37:
        small = grouped * 1e-7
        gaps = small - mean(small, axes, keepdims=True)
        small_spread = root_mean_square(gaps, eps * 1e-14, axes, True)
        normed = gaps / small_spread
        spread = small_spread * 1e7
    else:
        normed = centred / spread
    scaled = normed if weight is None else normed * reshape(weight, by_channel)
    reshape(scaled if bias is None else scaled + reshape(bias, by_channel), input.shape)
  backward: |
    dscaled = reshape(g, grouped.shape)
    dnormed = dscaled if weight is None else dscaled * reshape(weight, by_channel)
    along = mean(dnormed * normed, axes, keepdims=True)
    offset = mean(dnormed, axes, keepdims=True)
    dinput = reshape((normed * -along + dnormed - offset) / spread, input.shape)
    dweight = reshape(unbroadcast(dscaled * normed, by_channel), -1)
    dbias = reshape(unbroadcast(dscaled, by_channel), -1)
    dinput, dweight, dbias
  tangent: |
    grouped_dot = reshape(input_dot, grouped.shape)
    along = mean(grouped_dot * normed, axes, keepdims=True)
    normed_dot = (grouped_dot - mean(grouped_dot, axes, keepdims=True) - along * normed) / spread
    scaled_dot = normed_dot
    if weight is not None:
        by_weight = reshape(weight_dot, by_channel) * normed
        scaled_dot = normed_dot * reshape(weight, by_channel) + by_weight
    reshape(scaled_dot if bias is None else scaled_dot + reshape(bias_dot, by_channel), input.shape)

local_response_norm:
  summary: Divide by a power of the mean square over this many neighbouring channels.
  inputs: {input: n c w | n c h w | n c d h w}
  params: {size: {kind: size}, alpha: 1e-4, beta: 0.75, k: 1.0}
  domain: alpha >= 0 and k >= 0
  # This is input * (k + alpha * mean(windows**2)) ** -beta, with every step in range.
  definition: |
    planes = reshape(input, (*input.shape[:2], reduced_size(input.shape[2:], None)))
    windows = unfold(sqrt(alpha) * planes, (size, 1), planes.shape[1:], centred_steps((size, 1)))
    root = root_mean_square(windows, k, (1, 2))
    reshape(planes / root * exp((1 - 2 * beta) * log(root)), input.shape)

normalize:
  summary: Scale to unit p-norm along an axis, dividing by no less than eps.
  inputs: [input]
  params:
    p: {default: 2.0, choices: [1, 2.0, inf]}
    dim: {default: 1, kind: axis}
    eps: 1e-12
  domain: eps >= 0
  definition: input / maximum(vector_norm(input, axis=dim, keepdims=True, ord=p), eps)
  # A larger unit keeps in range the length of entries that are near the largest float.
  forward: |
    share = 1 if p == inf else 0.0009765625
    entries = input * share
    entries / maximum(vector_norm(entries, axis=dim, keepdims=True, ord=p), eps * share)

cosine_similarity:
  summary: The cosine of the angle between vectors along an axis. No length counts as under eps.
  inputs: [x1, x2]
  params: {dim: {default: 1, kind: axis, single: true}, eps: 1e-8}
  domain: eps >= 0
  most_cases: 120
  definition: |
    shape = broadcast_shapes(x1.shape, x2.shape)
    first = normalize(broadcast_to(x1, shape), 2.0, dim, eps)
    second = normalize(broadcast_to(x2, shape), 2.0, dim, eps)
    sum(first * second, dim)

batch_norm:
  summary: >-
    Standardise each channel, then scale and shift it. In training that is by the batch's own
    statistics, and the running ones that are returned have moved towards those.
  inputs:
    input: n c | n c w | n c h w | n c d h w
    weight: c
    bias: c
  optional: [weight, bias]
  outputs: [output, running_mean, running_var]
  params:
    running_mean: &statistic {kind: array, pattern: c, choices: [None], differentiable: true}
    running_var: *statistic
    training: false
    momentum: 0.1
    eps: 1e-5
  signature: input, running_mean, running_var, weight, bias, training, momentum, eps
  domain: >-
    eps >= 0 and (running_mean is None) == (running_var is None)
    and (input.size != input.shape[1] if training else running_mean is not None)
  definition: |
    axes, trailing = (0, *range(2, input.ndim)), tuple(range(1, input.ndim - 1))
    count = reduced_size(input.shape, axes)
    centre = mean(input, axes) if training else running_mean
    centred = input - expand_dims(centre, trailing)
    variance = mean(centred**2, axes) if training else running_var
    normed = centred / expand_dims(sqrt(variance + eps), trailing)
    scaled = normed if weight is None else normed * expand_dims(weight, trailing)
    output = scaled if bias is None else scaled + expand_dims(bias, trailing)
    if not training:
        return output, copy(centre), copy(variance)
    unbiased = variance * (count / (count - 1))
    if running_mean is None:
        return output, centre, unbiased
    kept = 1 - momentum
    output, kept * running_mean + momentum * centre, kept * running_var + momentum * unbiased
  forward: |
    axes, trailing = (0, *range(2, input.ndim)), tuple(range(1, input.ndim - 1))
    count = reduced_size(input.shape, axes)
    centre = mean(input, axes) if training else running_mean
    centred = input - expand_dims(centre, trailing)
    spread = root_mean_square(centred, eps, axes) if training else sqrt(running_var + eps)
    if training and not greatest_entry(spread) <= 1e37:
        small = input * 1e-7
        gaps = small - mean(small, axes, keepdims=True)
        small_spread = root_mean_square(gaps, eps * 1e-14, axes, True)
        normed = gaps / small_spread
        centre = mean(small, axes) * 1e7
        spread = reshape(small_spread, centre.shape) * 1e7
    else:
        normed = centred / expand_dims(spread, trailing)
    variance = mean(normed * normed, axes) * spread * spread if training else running_var
    scaled = normed if weight is None else normed * expand_dims(weight, trailing)
    output = scaled if bias is None else scaled + expand_dims(bias, trailing)
    if not training:
        return output, copy(centre), copy(variance)
    unbiased = variance * (count / (count - 1))
    if running_mean is None:
        return output, centre, unbiased
    kept = 1 - momentum
    output, kept * running_mean + momentum * centre, kept * running_var + momentum * unbiased
  backward: |
    dbias = sum(g[0], axes)
    scale = 1 / spread if weight is None else weight / spread
    dweight = sum(g[0] * normed, axes)
    dinput = g[0] * expand_dims(scale, trailing)
    if training:
        rate = 1 if running_mean is None else momentum
        along = 2 * rate * g[2] * spread / (count - 1) - scale * dweight / count
        offset = (rate * g[1] - scale * dbias) / count
        dinput = dinput + normed * expand_dims(along, trailing) + expand_dims(offset, trailing)
    dinput, dweight, dbias
  tangent: |
    moved = input_dot
    if training:
        centre_dot, spread_dot = mean(input_dot, axes), mean(input_dot * normed, axes)
        moved = moved - expand_dims(centre_dot, trailing) - expand_dims(spread_dot, trailing) * normed
    output_dot = moved * expand_dims(1 / spread if weight is None else weight / spread, trailing)
    if weight is not None:
        output_dot = output_dot + expand_dims(weight_dot, trailing) * normed
    if bias is not None:
        output_dot = output_dot + expand_dims(bias_dot, trailing)
    if not training:
        return output_dot, zeros_like(centre), zeros_like(variance)
    rate = 1 if running_mean is None else momentum
    output_dot, centre_dot * rate, spread_dot * spread * (2 * rate * count / (count - 1))
  examples:
    - signed(2, 3, 2), signed(3), positive(3), signed(3), signed(3), True, 0.25, 0.125
    - signed(2, 3, 2, 2), signed(3), positive(3), signed(3), signed(3)
    - signed(4, 2), None, None, training=True
    - signed(4, 2), signed(2), positive(2)
