# The primitives under the factorisations, so that their backward formulas differentiate too.
# A tangent has no loss to be indifferent to a tie, so there it must be exactly 0.

over_gaps:
  module: false
  inputs: {x: ... n n, values: ... n}
  params: {free: {kind: flag}}
  complex: true
  definition: over_gaps(x, values, free)
  backward: |
    dx = over_gaps(g, conj(values), g == 0)
    dgaps = dx * conj(out)
    dx, sum(dgaps, -1) - sum(dgaps, -2)

over_sizes:
  module: false
  inputs: {x: ... m n, sizes: ... k l}
  params: {free: {kind: flag}}
  complex: true
  definition: over_sizes(x, sizes, free)
  backward: |
    dx = over_sizes(g, conj(sizes), g == 0)
    dx, -dx * conj(out)

denoised:
  module: false
  inputs: {m: ... k n}
  complex: true
  definition: denoised(m)
  backward: {m: g}

with_columns:
  module: false
  inputs: {m: ... k n}
  params: {count: {kind: size}}
  complex: true
  definition: with_columns(m, count)
  backward:
    m: with_columns(g, m.shape[-1])

shared_by_ties:
  summary: Each weight, averaged over the values that tie with its own.
  module: false
  inputs: {weights: ... n, values: ... n}
  complex: true
  definition: |
    tied = ties(values)
    sum(where(tied, weights[..., None], 0), -2) / sum(tied, -2, weights.dtype)
  backward: shared_by_ties(g, values), zeros_like(values)
