add:
  summary: Add two arrays.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 + x2
  backward: {x1: g, x2: g}

subtract:
  summary: Subtract the second array from the first.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 - x2
  backward: {x1: g, x2: -g}

multiply:
  summary: Multiply two arrays.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1 * x2
  backward:
    x1: g * conj(x2)
    x2: g * conj(x1)

divide:
  summary: Divide the first array by the second.
  inputs: [x1, x2]
  complex: true
  definition: x1 / x2
  # Dividing twice stays in range where x2**2 would not.
  backward: |
    scaled = g / conj(x2)
    scaled, -scaled * conj(out)

negative:
  summary: Change the sign.
  inputs: [x]
  complex: true
  integer: true
  definition: -x
  backward: {x: -g}

reciprocal:
  summary: One over x.
  inputs: [x]
  complex: true
  definition: 1 / x
  backward:
    x: -g * conj(out) * conj(out)

square:
  summary: The square of x.
  inputs: [x]
  complex: true
  integer: true
  definition: x * x
  backward:
    x: 2 * g * conj(x)

sqrt:
  summary: The square root. Its gradient at exactly 0 is 0.
  inputs: [x]
  complex: true
  definition: sqrt(x)
  backward:
    x: where(x == 0, 0, g / (2 * conj(out)))
  tangent: where(x == 0, 0, x_dot * (0.5 / out))
  kinks: {x == 0: 0}

power:
  summary: Raise the first array to the powers in the second.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: x1**x2
  backward:
    x1: |
      base_slope = x2 * x1 ** (x2 - 1)
      where(x2 == 0, 0, g * conj(base_slope))
    x2: |
      exponent_slope = out * log(x1)
      where(x1 == 0, 0, g * conj(exponent_slope))
