cdist:
  summary: The distance from each row of XA to each row of XB. Equal points get gradient 0.
  inputs: {XA: m d, XB: n d}
  params:
    metric: {default: euclidean, choices: [euclidean, sqeuclidean]}
  definition: |
    squared = sum((XA[:, None] - XB) ** 2, axis=-1)
    sqrt(squared) if metric == "euclidean" else squared
  forward: cdist(XA, XB, metric)
  output_shape: (XA.shape[0], XB.shape[0])
  # Weighted sums of differences, as matrix products. These cancel less about the points' centre.
  backward: |
    weights = where(out == 0, 0, g / out) if metric == "euclidean" else 2 * g
    centre = sum(XB, axis=0) / maximum(XB.shape[0], 1)
    left, right = XA - centre, XB - centre
    dleft = sum(weights, axis=1)[:, None] * left - weights @ right
    dright = sum(weights, axis=0)[:, None] * right - weights.T @ left
    dleft, dright
