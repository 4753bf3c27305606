reduced_loss:
  summary: The mean or the sum of some losses, or the losses themselves.
  module: false
  inputs: [losses]
  params:
    reduction: {choices: [mean, sum, none]}
  definition: mean(losses) if reduction == "mean" else sum(losses) if reduction == "sum" else losses

mse_loss:
  summary: The squared error.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
  signature: input, target, *, reduction
  definition: |
    error = input - target
    reduced_loss(error * error, reduction)
  backward: |
    derror = 2 * (g / error.size if reduction == "mean" else g) * error
    derror, -derror

l1_loss:
  summary: The absolute error. Its gradient where there is none is 0.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
  signature: input, target, *, reduction
  definition: |
    error = input - target
    reduced_loss(abs(error), reduction)
  backward: |
    derror = (g / error.size if reduction == "mean" else g) * sign(error)
    derror, -derror
  kinks:
    input == target: 0, 0

huber_loss:
  summary: Half the squared error up to delta, continued with constant slope.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
    delta: 1.0
  domain: delta > 0
  definition: |
    error = input - target
    inside = abs(error) < delta
    losses = where(inside, error**2 / 2, delta * (abs(error) - delta / 2))
    reduced_loss(losses, reduction)
  backward: |
    slope = where(inside, error, delta * sign(error))
    derror = (g / error.size if reduction == "mean" else g) * slope
    derror, -derror

binary_cross_entropy_with_logits:
  summary: The cross-entropy of target probabilities with those that expit(input) gives.
  inputs: [input, target]
  params:
    reduction: {default: mean, choices: [mean, sum, none]}
  signature: input, target, *, reduction
  definition: |
    losses = -target * log_expit(input) - (1 - target) * log_expit(-input)
    reduced_loss(losses, reduction)
  # expit(input) - target would lose the gradient of a confident, right answer.
  backward: |
    dlosses = g / losses.size if reduction == "mean" else g
    dlosses * ((1 - target) * expit(input) - target * expit(-input)), -dlosses * input
