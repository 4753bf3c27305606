softmax:
  summary: Normalised exponentials along an axis.
  inputs: [x]
  params: {axis: None}
  definition: exp(x) / sum(exp(x), axis, keepdims=True)
  forward: |
    weights = exp(x - max(x, axis, keepdims=True))
    weights / sum(weights, axis, keepdims=True)
  backward:
    x: out * (g - sum(g * out, axis, keepdims=True))

log_softmax:
  summary: The logarithm of softmax.
  inputs: [x]
  params: {axis: None}
  definition: log(softmax(x, axis))
  forward: |
    shifted = x - max(x, axis, keepdims=True)
    log_total = log(sum(exp(shifted), axis, keepdims=True))
    shifted - log_total
  backward:
    x: g - exp(out) * sum(g, axis, keepdims=True)

softmax2d:
  summary: Each pixel's scores as probabilities, for channel-major rows of shape (N, C*H*W).
  inputs: {scores: n channels*pixels}
  params: {channels: {kind: size}}
  definition: |
    by_pixel = reshape(scores, (scores.shape[0], channels, scores.shape[1] // channels))
    probabilities = softmax(by_pixel, axis=1)
    reshape(probabilities, scores.shape)
