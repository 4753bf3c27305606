# Classes run along axis 1, or along the only axis. A label that is `ignore_index` weighs nothing.

nll_loss:
  summary: Minus the log-probability of each label's class. The mean is weighted by class.
  inputs: {input: &scores c | n c | n c w | n c h w | n c d h w}
  params:
    target: {kind: indices, samples: [0, 1, 1, -100]}
    weight: &weight {default: None, kind: array, pattern: c, differentiable: true}
    ignore_index: &ignored {default: -100, kind: integer, samples: [-100, -100, 0, 1]}
    reduction: &reduction {default: mean, choices: [mean, sum, none]}
  signature: input, target, weight, *, ignore_index, reduction
  definition: |
    classes = class_indices(target, input.shape[1 if input.ndim > 1 else 0], ignore_index)
    shares = as_dtype(target != ignore_index, input.dtype) * (1 if weight is None else weight[classes])
    losses = times(shares, -pick_class(input, classes))
    if reduction == "none":
        return losses
    sum(losses) / sum(shares) if reduction == "mean" else sum(losses)
  backward:
    input: |
      dlosses = times(shares, g / sum(shares) if reduction == "mean" else g)
      add_at_class(zeros_like(input), classes, -dlosses)
  examples:
    - signed(3, 4), array([1, 3, -100]), positive(4)
    - signed(2, 3, 2), array([[1, 0], [2, 2]]), ignore_index=1, reduction="none"
    - signed(3), array(2), reduction="sum"
    - signed(2, 3), array([0, 2])

cross_entropy:
  summary: The cross-entropy of class indices, or of probabilities, with the softmax of input.
  inputs: {input: *scores}
  params:
    target: {kind: array, keeps: integers, differentiable: true, samples: [0, 1, 1, -100]}
    weight: *weight
    ignore_index: *ignored
    reduction: *reduction
    label_smoothing: 0.0
  signature: input, target, weight, *, ignore_index, reduction, label_smoothing
  domain: 0 <= label_smoothing <= 1
  definition: |
    axis = 1 if input.ndim > 1 else 0
    count = input.shape[axis]
    by_class = 1 if weight is None else expand_dims(weight, tuple(range(1, input.ndim - 1)))
    if holds_floats(target):
        given = reshape(target, required_shape("a target of floats", target.shape, input.shape))
        wanted = by_class * ((1 - label_smoothing) * given + label_smoothing / count)
        return reduced_loss(-sum(times(wanted, log_softmax(input, axis)), axis), reduction)
    classes = class_indices(target, count, ignore_index)
    counted = as_dtype(target != ignore_index, input.dtype)
    shares = counted if weight is None else counted * weight[classes]
    losses = times(shares, class_surprisal(input, classes))
    if label_smoothing > 0:
        uniform = -mean(times(by_class, log_softmax(input, axis)), axis)
        losses = (1 - label_smoothing) * losses + label_smoothing * times(counted, uniform)
    if reduction == "none":
        return losses
    sum(losses) / sum(shares) if reduction == "mean" else sum(losses)
  forward: |
    axis = 1 if input.ndim > 1 else 0
    count = input.shape[axis]
    is_soft = holds_floats(target)
    by_class = 1 if weight is None else expand_dims(weight, tuple(range(1, input.ndim - 1)))
    shifted = minus_top(input, max(input, axis, keepdims=True, initial=-finfo(input.dtype).max))
    odds = exp(shifted)
    total = sum(odds, axis, keepdims=True)
    log_total = log(total)
    if is_soft:
        given = reshape(target, required_shape("a target of floats", target.shape, input.shape))
        spread = by_class * ((1 - label_smoothing) * given + label_smoothing / count)
        losses = sum(times(spread, log_total - shifted), axis)
        mass = losses.size
    else:
        classes = class_indices(target, count, ignore_index)
        counted = as_dtype(target != ignore_index, input.dtype)
        shares = counted if weight is None else counted * weight[classes]
        losses = times(shares, reshape(log_total, classes.shape) - pick_class(shifted, classes))
        mass = sum(shares)
        if label_smoothing > 0:
            spread = reshape(counted, total.shape) * by_class * (label_smoothing / count)
            losses = (1 - label_smoothing) * losses + sum(times(spread, log_total - shifted), axis)
    losses if reduction == "none" else sum(losses) / mass if reduction == "mean" else sum(losses)
  # Each row of the gradient adds up to 0. What rounding leaves of that sum is the error of the
  # label's entry, which is all of it for a confident, right answer.
  backward:
    input: |
      dlosses = g / mass if reduction == "mean" else g
      drows = reshape(dlosses, total.shape) if reduction == "none" else dlosses
      if is_soft:
          pulls = times(spread, drows)
          dsoft = odds * (sum(pulls, axis, keepdims=True) / total) - pulls
          return dsoft - odds * (sum(dsoft, axis, keepdims=True) / total)
      pull = times(shares, (1 - label_smoothing) * dlosses if label_smoothing > 0 else dlosses)
      scale = 1 / total
      rough = add_at_class(odds * times(reshape(pull, total.shape), scale), classes, -pull)
      if greatest_entry(scale) <= 0.9:
          dlabels = rough
      else:
          dlabels = add_at_class(rough, classes, -sum(rough, axis))
      if label_smoothing > 0:
          pulls = broadcast_to(times(spread, drows), input.shape)
          dsmooth = odds * times(sum(pulls, axis, keepdims=True), scale) - pulls
          return dlabels + (dsmooth - odds * times(sum(dsmooth, axis, keepdims=True), scale))
      dlabels
  tangent: |
    if is_soft or label_smoothing > 0:
        log_total_dot = sum(input_dot * odds, axis, keepdims=True) / total
        by_spread = sum((log_total_dot - input_dot) * spread, axis)
    if is_soft:
        losses_dot = by_spread
    else:
        gaps = input_dot - reshape(pick_class(input_dot, classes), total.shape)
        losses_dot = sum(gaps * odds, axis) / reshape(total, classes.shape) * shares
        if label_smoothing > 0:
            losses_dot = (1 - label_smoothing) * losses_dot + by_spread
    if reduction == "none":
        return losses_dot
    sum(losses_dot) / mass if reduction == "mean" else sum(losses_dot)
  examples:
    - signed(3, 4), array([1, 3, -100]), positive(4), label_smoothing=0.25
    - signed(2, 3, 2), array([[1, 0], [2, 2]]), ignore_index=1, reduction="none"
    - signed(3), array(2), reduction="sum"
    - signed(2, 3, 2), unit(2, 3, 2), positive(3), label_smoothing=0.25

class_surprisal:
  summary: Minus the log-softmax of each label's class, without that of the other classes.
  module: false
  inputs: {scores: ... k}
  params: {classes: {kind: indices, samples: [1]}}
  definition: -pick_class(log_softmax(scores, 1 if scores.ndim > 1 else 0), classes)
  forward: |
    axis = 1 if scores.ndim > 1 else 0
    shifted = minus_top(scores, max(scores, axis, keepdims=True, initial=-finfo(scores.dtype).max))
    picked = pick_class(shifted, classes)
    weights = exp(shifted)
    total = sum(weights, axis)
    log(total) - picked
  # Each row of the gradient adds up to 0. What rounding leaves of that sum is the error of the
  # label's entry, which is all of it for a confident, right answer.
  backward:
    scores: |
      scale = reshape(times(g, 1 / total), reduced_shape(scores.shape, axis, True))
      rough = add_at_class(weights * scale, classes, -g)
      add_at_class(rough, classes, -sum(rough, axis))

cross_entropy2d:
  summary: The cross-entropy at each pixel, for channel-major rows of scores of shape (N, C*H*W).
  inputs: {scores: n channels*pixels}
  params:
    target: {kind: array, pattern: n k, keeps: integers, differentiable: true, samples: [0, 1]}
    channels: {kind: size}
    reduction: *reduction
  signature: scores, target, channels, *, reduction
  # Class indices are (N, H*W), and probabilities are laid out as the scores are.
  definition: |
    shape = (len(scores), channels, scores.shape[1] // channels)
    by_pixel = reshape(scores, shape)
    if holds_floats(target):
        given = reshape(target, required_shape("a target of floats", target.shape, scores.shape))
        losses = -sum(times(reshape(given, shape), log_softmax(by_pixel, 1)), 1)
    else:
        losses = class_surprisal(by_pixel, class_indices(target, channels))
    reduced_loss(losses, reduction)
  examples:
    - signed(2, 6), array([[1, 0], [2, 2]]), 3
    - signed(2, 6), unit(2, 6), 3
    - signed(1, 4), array([[1, 0]]), 2, reduction="none"
    - signed(3, 2), unit(3, 2), 2, reduction="sum"

pick_class:
  summary: The entry of each label's class.
  module: false
  inputs: {x: ... k}
  params: {classes: {kind: indices, samples: [1]}}
  definition: pick_class(x, classes)
  backward:
    x: add_at_class(zeros_like(x), classes, g)

add_at_class:
  summary: A copy of `x`, with `more` added to the entry of each label's class.
  module: false
  inputs: {x: ... k, more: ...}
  params: {classes: {kind: indices, samples: [1]}}
  signature: x, classes, more
  most_cases: 60
  definition: add_at_class(x, classes, more)
  backward:
    x: g
    more: pick_class(g, classes)
