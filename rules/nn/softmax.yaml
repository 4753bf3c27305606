# A row of each gradient here adds up to 0. Where one probability is close to 1, its entry cancels,
# and what rounding leaves of that sum is the entry's error. So it is taken off.
# Entries of +inf share all of the probability.

softmax:
  summary: Normalised exponentials along an axis.
  inputs: [x]
  params: {axis: None}
  definition: exp(x) / sum(exp(x), axis, keepdims=True)
  forward: |
    weights = exp(minus_top(x, max(x, axis, keepdims=True)))
    weights / sum(weights, axis, keepdims=True)
  backward:
    x: |
      rough = out * (g - sum(g * out, axis, keepdims=True))
      rough if greatest_entry(out) <= 0.99 else rough - out * sum(rough, axis, keepdims=True)

log_softmax:
  summary: The logarithm of softmax.
  inputs: [x]
  params: {axis: None}
  definition: log(softmax(x, axis))
  forward: |
    shifted = minus_top(x, max(x, axis, keepdims=True))
    log_total = log(sum(exp(shifted), axis, keepdims=True))
    shifted - log_total
  backward:
    x: |
      rough = g - exp(out) * sum(g, axis, keepdims=True)
      rough if greatest_entry(out) <= -0.01 else rough - exp(out) * sum(rough, axis, keepdims=True)

softmax2d:
  summary: Each pixel's scores as probabilities, for channel-major rows of shape (N, C*H*W).
  inputs: {scores: n channels*pixels}
  params: {channels: {kind: size}}
  definition: |
    by_pixel = reshape(scores, (scores.shape[0], channels, scores.shape[1] // channels))
    probabilities = softmax(by_pixel, axis=1)
    reshape(probabilities, scores.shape)
