reduced_loss:
  summary: The mean or the sum of some losses, or the losses themselves.
  module: false
  inputs: [losses]
  params:
    reduction: {choices: [mean, sum, none]}
  definition: mean(losses) if reduction == "mean" else sum(losses) if reduction == "sum" else losses

mse_loss:
  summary: The squared error. With a weight, the mean is weighted.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
    weight: &weight {default: None, kind: array, differentiable: true}
  signature: input, target, *, reduction, weight
  most_cases: 600
  definition: |
    error = input - target
    if weight is None:
        weighted, count = error, error.size
    else:
        weighted = error * reshape(weight, required_shape("weight", weight.shape, error.shape))
        count = sum(weight)
    losses = weighted * error
    losses if reduction == "none" else sum(losses) / count if reduction == "mean" else sum(losses)
  backward: |
    derror = 2 * (g / count if reduction == "mean" else g) * weighted
    derror, -derror
  examples: ["signed(2, 3), signed(2, 3), weight=positive(2, 3)"]

l1_loss:
  summary: The absolute error, whose gradient at 0 is 0. With a weight, the mean is weighted.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
    weight: *weight
  signature: input, target, *, reduction, weight
  definition: |
    error = input - target
    if weight is None:
        losses, count = abs(error), error.size
    else:
        losses = abs(error) * reshape(weight, required_shape("weight", weight.shape, error.shape))
        count = sum(weight)
    losses if reduction == "none" else sum(losses) / count if reduction == "mean" else sum(losses)
  backward: |
    dlosses = g / count if reduction == "mean" else g
    derror = (dlosses if weight is None else dlosses * weight) * sign(error)
    derror, -derror
  tangent: |
    moved = (input_dot - target_dot) * (sign(error) if weight is None else sign(error) * weight)
    moved if reduction == "none" else sum(moved) / count if reduction == "mean" else sum(moved)
  kinks:
    input == target: 0, 0
  examples: ["signed(2, 3), signed(2, 3), weight=positive(2, 3)"]

huber_loss:
  summary: Half the squared error up to delta, continued with constant slope.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
    delta: 1.0
    weight: *weight
  domain: delta > 0
  definition: |
    error = input - target
    inside = abs(error) < delta
    losses = where(inside, error**2 / 2, delta * (abs(error) - delta / 2))
    if weight is not None:
        losses = losses * reshape(weight, required_shape("weight", weight.shape, error.shape))
    reduced_loss(losses, reduction)
  backward: |
    slope = where(inside, error, delta * sign(error))
    dlosses = g / error.size if reduction == "mean" else g
    derror = (dlosses if weight is None else dlosses * weight) * slope
    derror, -derror
  examples: ["signed(2, 3), signed(2, 3), weight=positive(2, 3)"]

binary_cross_entropy:
  summary: The cross-entropy of target probabilities with those of input. No log goes below -100.
  inputs: [input, target]
  params:
    weight: *weight
    reduction: {default: mean, choices: [mean, sum, none]}
  signature: input, target, weight, *, reduction
  most_cases: 100
  definition: |
    wanted = reshape(target, required_shape("target", target.shape, input.shape))
    yes, no = log(input), log1p(-input)
    log_yes, log_no = where(yes < -100, -100, yes), where(no < -100, -100, no)
    plain = -wanted * log_yes - (1 - wanted) * log_no
    losses = plain if weight is None else plain * broadcast_to(weight, input.shape)
    reduced_loss(losses, reduction)
  backward: |
    dlosses = g / losses.size if reduction == "mean" else g
    dplain = dlosses if weight is None else dlosses * weight
    slope = where(no < -100, 0, (1 - wanted) / (1 - input)) - where(yes < -100, 0, wanted / input)
    dplain * slope, dplain * (log_no - log_yes)
  examples: ["unit(2, 3), unit(2, 3), positive(3)"]

binary_cross_entropy_with_logits:
  summary: The cross-entropy of target probabilities with those that expit(input) gives.
  inputs: [input, target]
  params:
    weight: *weight
    reduction: {default: mean, choices: [mean, sum, none]}
    pos_weight: *weight
  signature: input, target, weight, *, reduction, pos_weight
  most_cases: 300
  definition: |
    shape = broadcast_shapes(input.shape, target.shape)
    yes = target if pos_weight is None else target * broadcast_to(pos_weight, shape)
    log_yes, log_no = log_expit(input), log_expit(-input)
    plain = -times(yes, log_yes) - times(1 - target, log_no)
    losses = plain if weight is None else plain * broadcast_to(weight, shape)
    reduced_loss(losses, reduction)
  # expit(input) - target would lose the gradient of a confident, right answer.
  backward: |
    dlosses = g / losses.size if reduction == "mean" else g
    dplain = dlosses if weight is None else dlosses * weight
    slope = -input if pos_weight is None else log_no - pos_weight * log_yes
    dplain * ((1 - target) * expit(input) - yes * expit(-input)), dplain * slope
  examples: ["signed(2, 3), unit(2, 3), positive(2, 1), pos_weight=positive(3)"]

kl_div:
  summary: The Kullback-Leibler divergence of target from the log-probabilities in input.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, batchmean, sum, none]}
    log_target: false
  signature: input, target, *, reduction, log_target
  most_cases: 200
  definition: |
    wanted = exp(target) if log_target else target
    log_ratio = (target if log_target else log(target)) - input
    losses = times(wanted, log_ratio)
    if reduction == "batchmean":
        return sum(losses) / (len(input) if input.ndim else 1)
    reduced_loss(losses, reduction)
  # The slope in a target of 0 is infinite, and is given as 0.
  backward: |
    count = losses.size if reduction == "mean" else 1
    dlosses = g / (len(input) if reduction == "batchmean" and input.ndim else count)
    slope = wanted + losses if log_target else where(target == 0, 0, 1 + log_ratio)
    -dlosses * wanted, dlosses * slope
  kinks:
    (target == 0) & (not log_target): 0, 0
