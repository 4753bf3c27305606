# The primitives under the factorisations, so that their backward formulas differentiate too.
# A tangent has no loss to be indifferent to a tie, so there it must be exactly 0.

over_gaps:
  summary: Each entry over the gap between its column's value and its row's, and 0 on the diagonal.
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
  summary: A quotient by sizes, which is NaN where only the size is negligible.
  module: false
  inputs: {x: ... m n, sizes: ... k l}
  params: {free: {kind: flag}}
  complex: true
  definition: over_sizes(x, sizes, free)
  backward: |
    dx = over_sizes(g, conj(sizes), g == 0)
    dx, -dx * conj(out)

denoised:
  summary: The matrices, with 0 for each real or imaginary part that is only rounding.
  module: false
  inputs: {m: ... k n}
  complex: true
  definition: denoised(m)
  backward: {m: g}

with_columns:
  summary: A matrix cut, or padded with zeros, to a number of columns.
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

# What `unless_tied` is in a backward that is itself differentiated. That runs on a made-up
# cotangent, which must not be refused; the tangent is checked in its place.
tie_check:
  summary: The identity, whose gradient must treat tied values alike.
  module: false
  inputs: [x, values]
  params: {singular: false}
  complex: true
  definition: x
  backward: unless_tied(g, values, singular), zeros_like(values)

# The same for `unless_turned`.
turn_check:
  summary: The identity, whose gradient must not depend on the columns that complete a basis.
  module: false
  inputs: [x, weights]
  complex: true
  definition: x
  backward: unless_turned(g, weights), zeros_like(weights)

# The same for `first_order`. Tied values part along a tangent at rates that are not linear in it.
# A symmetric function of them has a first derivative all the same, but its second needs the rates.
tie_order:
  summary: The identity, but for NaN at the places of repeated values.
  module: false
  inputs: {x: ... n, values: ... n}
  complex: true
  definition: nan_at_ties(x, values)
  backward: first_order(g, values), zeros_like(values)

# The derivative of V diag(f(w)) V^H is V (F * (V^H dA V)) V^H, with this F off the diagonal
# (Daleckii and Krein).
divided_differences:
  summary: For each two values, the slope of f's chord, or its mean slope where they are `blurred`.
  module: false
  inputs: {values: ... n, heights: ... n, slopes: ... n}
  params: {blurred: {kind: mask}}
  complex: true
  tested: The provers cannot show that the gradient divides only by the gaps that the mask keeps.
  definition: |
    gaps = values[..., None, :] - values[..., None]
    rises = heights[..., None, :] - heights[..., None]
    own = on_diagonal(gaps.shape, 0, -2, -1)
    means = (slopes[..., None, :] + slopes[..., None]) / 2
    where(own, 0, where(blurred, means, rises / where(blurred | own, 1, gaps)))
