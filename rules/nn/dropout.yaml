dropout:
  summary: Zero each entry with probability p, and scale up the others to keep the mean.
  inputs: [input]
  params:
    p: 0.5
    training: true
    rng: {default: None, kind: seed}
  domain: 0 <= p <= 1
  definition: |
    if not training or p == 0:
        return input
    kept = uniform_draws(input.shape, rng) >= p
    input * kept * (1 / (1 - p) if p < 1 else 0)
  examples: ["signed(3, 4), 0.25, rng=1"]
