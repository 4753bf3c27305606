scaled_dot_product_attention:
  summary: >-
    Each query's mean of the values, weighted by the softmax of its products with the keys.
    A query that may attend to no key gives 0.
  inputs: {query: ... l e, key: ... s e, value: ... s v}
  params:
    attn_mask: {default: None, kind: array, pattern: ... i j, keeps: booleans, differentiable: true}
    dropout_p: 0.0
    is_causal: false
    scale: None
    enable_gqa: {default: false, choices: [false]}
    rng: {default: None, kind: seed}
  signature: query, key, value, attn_mask, dropout_p, is_causal, *, scale, enable_gqa, rng
  domain: 0 <= dropout_p <= 1 and not enable_gqa
  matrices: true
  most_cases: 200
  tested: It rests on masked_softmax.
  definition: |
    factor = 1 / sqrt(query.shape[-1]) if scale is None else scale
    scores = (factor * query) @ key.mT
    allowed = arange(query.shape[-2])[:, None] >= arange(key.shape[-2]) if is_causal else None
    if attn_mask is not None:
        mask = broadcast_to(attn_mask, scores.shape)
        if holds_floats(attn_mask):
            scores = scores + mask
        else:
            allowed = mask & allowed if is_causal else mask
    weights = masked_softmax(scores, allowed)
    kept = dropout(weights, dropout_p, True, rng)
    kept @ value
  backward: |
    dweights = dropout(unbroadcast(g @ value.mT, weights.shape), dropout_p, True, rng)
    dscores = weights * (dweights - sum(dweights * weights, -1, keepdims=True))
    dscores = dscores - weights * sum(dscores, -1, keepdims=True)  # see softmax
    factor * (dscores @ key), dscores.mT @ (factor * query), kept.mT @ g
  tangent: |
    scores_dot = (query_dot * factor) @ key.mT + (factor * query) @ key_dot.mT
    rough = (scores_dot - sum(scores_dot * weights, -1, keepdims=True)) * weights
    weights_dot = rough - sum(rough, -1, keepdims=True) * weights
    dropout(weights_dot, dropout_p, True, rng) @ value + kept @ value_dot
  examples:
    - signed(2, 3), signed(3, 3), signed(3, 2), array([[True, False, True], [False, False, False]])
    - signed(2, 2, 3), signed(2, 3, 3), signed(2, 3, 2), signed(2, 3), scale=0.5

masked_softmax:
  summary: The softmax of the entries of each row that are allowed, and 0 for the others.
  module: false
  inputs: {scores: ... n}
  params: {allowed: {default: None, kind: mask}}
  most_cases: 60
  tested: The provers cannot tell when the sum of a row's allowed weights is 0.
  definition: |
    weights = exp(scores) if allowed is None else where(allowed, exp(scores), 0)
    total = sum(weights, -1, keepdims=True)
    weights / where(total == 0, 1, total)
  forward: |
    lowest = -finfo(scores.dtype).max
    counted = scores if allowed is None else where(allowed, scores, lowest)
    every = exp(minus_top(scores, max(counted, -1, keepdims=True, initial=lowest)))
    weights = every if allowed is None else where(allowed, every, 0)
    total = sum(weights, -1, keepdims=True)
    weights / where(total == 0, 1, total)
  backward:
    scores: |
      rough = out * (g - sum(g * out, -1, keepdims=True))
      rough - out * sum(rough, -1, keepdims=True)  # see softmax
