abs:
  summary: The absolute value. Its gradient at 0 is 0.
  inputs: [x]
  complex: true
  integer: true
  definition: abs(x)
  backward:
    x: g * sign(x)
  kinks: {x == 0: 0}

sign:
  summary: x / abs(x), or 0 at 0. For real x its gradient is 0.
  inputs: [x]
  complex: true
  integer: true
  definition: sign(x)
  backward:
    x: |
      if iscomplexobj(x):
          across = g - out * out * conj(g)
          return where(x == 0, 0, across / (2 * abs(x)))
      zeros_like(x)
  kinks: {x == 0: 0}

maximum:
  summary: The larger of two arrays. A tie splits the gradient evenly.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: maximum(x1, x2)
  backward: |
    share = where(x1 == x2, g / 2, g)
    where(x1 < x2, 0, share), where(x2 < x1, 0, share)
  tangent: |
    both = where(x1 < x2, 0, x1_dot) + where(x2 < x1, 0, x2_dot)
    where(x1 == x2, both / 2, both)
  kinks:
    x1 == x2: g / 2, g / 2

minimum:
  summary: The smaller of two arrays. A tie splits the gradient evenly.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: minimum(x1, x2)
  backward: |
    share = where(x1 == x2, g / 2, g)
    where(x1 > x2, 0, share), where(x2 > x1, 0, share)
  tangent: |
    both = where(x1 > x2, 0, x1_dot) + where(x2 > x1, 0, x2_dot)
    where(x1 == x2, both / 2, both)
  kinks:
    x1 == x2: g / 2, g / 2

where:
  summary: Entries of x where the condition holds, and of y elsewhere.
  inputs: [x, y]
  params: {condition: {kind: mask}}
  signature: condition, x, y
  complex: true
  integer: true
  definition: where(condition, x, y)
  backward:
    x: where(condition, g, 0)
    y: where(condition, 0, g)
  tangent: where(condition, x_dot, y_dot)
