# At a kink at 0, the gradient is the smallest between the slopes on its two sides.

relu:
  summary: The positive part. Its gradient at 0 is 0.
  inputs: [input]
  integer: true
  definition: maximum(input, 0)
  backward:
    input: g * (out > 0)
  kinks: {input == 0: 0}

leaky_relu:
  summary: The input, scaled by negative_slope where it is negative.
  inputs: [input]
  params: {negative_slope: 0.01}
  definition: where(input > 0, input, negative_slope * input)
  backward:
    input: |
      at_kink = minimum(maximum(negative_slope, 0), 1)
      where(input > 0, g, g * where(input == 0, at_kink, negative_slope))
  tangent: |
    at_kink = minimum(maximum(negative_slope, 0), 1)
    where(input > 0, input_dot, input_dot * where(input == 0, at_kink, negative_slope))
  kinks:
    input == 0: g * clip(negative_slope, 0, 1)

elu:
  summary: The input where it is positive, and alpha * (exp(input) - 1) elsewhere.
  inputs: [input]
  params: {alpha: 1.0}
  definition: where(input > 0, input, alpha * expm1(input))
  backward:
    input: |
      at_kink = minimum(maximum(alpha, 0), 1)
      g * where(input > 0, 1, where(input == 0, at_kink, alpha * exp(input)))
  kinks:
    input == 0: g * clip(alpha, 0, 1)

sigmoid:
  summary: The logistic sigmoid.
  inputs: [input]
  definition: expit(input)

logsigmoid:
  summary: The logarithm of the logistic sigmoid.
  inputs: [input]
  definition: log_expit(input)

softplus:
  summary: A smooth positive part, which is the input itself where beta * input > threshold.
  inputs: [input]
  params: {beta: 1.0, threshold: 20.0}
  domain: beta != 0
  definition: where(beta * input > threshold, input, log1p(exp(beta * input)) / beta)
  forward: |
    scaled = beta * input
    where(scaled > threshold, input, logaddexp(0, scaled) / beta)
  backward:
    input: where(scaled > threshold, g, g * expit(scaled))
  kinks:
    beta * input == threshold: g * expit(threshold)

silu:
  summary: The input times its logistic sigmoid.
  inputs: [input]
  definition: |
    gate = expit(input)
    times(gate, input)
  backward:
    input: g * times(gate, 1 + times(expit(-input), input))

gelu:
  summary: The input times its normal distribution function, or a tanh that is close to that.
  inputs: [input]
  params:
    approximate: {default: none, choices: [none, tanh]}
  definition: |
    if approximate == "none":
        return input * ndtr(input)
    input * (1 + tanh(sqrt(2 / pi) * (input + 0.044715 * input**3))) / 2
  # 1 + tanh would lose the left tail.
  forward: |
    if approximate == "none":
        gate = ndtr(input)
        slope = gate + times(exp(-0.5 * input * input), input) / sqrt(2 * pi)
    else:
        cubic = 0.044715 * sqrt(8 / pi) * (input * input)
        gate = 1.0 / (1.0 + exp((-sqrt(8 / pi) - cubic) * input))
        growth = (3.0 * cubic + sqrt(8 / pi)) * input
        slope = gate + times((1.0 - gate) * gate, growth)
    times(gate, input)
  backward:
    input: g * slope

selu:
  summary: The elu with the constants that keep a standard normal input's mean and variance.
  inputs: [input]
  definition: 1.0507009873554805 * elu(input, 1.6732632423543772)
  kinks:
    input == 0: 1.0507009873554805 * g

mish:
  summary: The input times the tanh of its softplus.
  inputs: [input]
  definition: input * tanh(log1p(exp(input)))
  # That tanh is rational in exp(input).
  forward: |
    odds = exp(input)
    growth = odds * (odds + 2)
    gate = 1 / (1 + 2 / growth)
    times(gate, input)
  backward:
    input: g * times(gate, 1 + times((4 - 4 / (odds + 2)) / (growth + 2), input))

glu:
  summary: The first half of an axis, times the logistic sigmoid of the second half.
  inputs: {input: ... n}
  params: {dim: {default: -1, kind: axis, single: true}}
  domain: input.shape[dim] % 2 == 0
  definition: |
    lines = moveaxis(input, dim, -1)
    halves = reshape(lines, (*lines.shape[:-1], 2, lines.shape[-1] // 2))
    values, logits = halves[..., 0, :], halves[..., 1, :]
    gate = expit(logits)
    gated = values * gate
    moveaxis(gated, -1, dim)
  backward:
    input: |
      dgated = moveaxis(g, dim, -1)
      dhalves = stack((dgated * gate, dgated * gated * expit(-logits)), -2)
      moveaxis(reshape(dhalves, lines.shape), -1, dim)
  tangent: |
    halves_dot = reshape(moveaxis(input_dot, dim, -1), halves.shape)
    by_logits = halves_dot[..., 1, :] * expit(-logits) * gated
    moveaxis(halves_dot[..., 0, :] * gate + by_logits, -1, dim)
  examples: ["signed(2, 6)", "signed(4, 3), 0"]
