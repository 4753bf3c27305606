positive:
  summary: A copy.
  inputs: [x]
  complex: true
  integer: true
  definition: copy(x)
  backward: {x: g}

copysign:
  summary: The size of the first array with the sign of the second.
  inputs: [x1, x2]
  definition: copysign(x1, x2)
  backward:
    x1: g * sign(x1) * sign(out)
    x2: times(0, g)
  kinks:
    x1 == 0: 0, 0

cbrt:
  summary: The real cube root, which has the sign of x.
  inputs: [x]
  definition: cbrt(x)
  backward:
    x: g / (3 * out * out)
