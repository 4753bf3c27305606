xlogy:
  summary: x * log(y), or 0 where x is 0. Where both are 0, so are both gradients.
  inputs: [x, y]
  complex: true
  definition: where(x == 0, 0, x * log(y))
  forward: xlogy(x, y)
  backward: |
    argument = where((x == 0) & (y == 0), 1, y)
    g * conj(log(argument)), g * conj(x / argument)
  kinks:
    (x == 0) & (y == 0): 0, 0

xlog1py:
  summary: x * log1p(y), or 0 where x is 0. Where y is also -1, both gradients are 0.
  inputs: [x, y]
  complex: true
  definition: where(x == 0, 0, x * log1p(y))
  forward: xlog1py(x, y)
  backward: |
    argument = where((x == 0) & (y == -1), 0, y)
    g * conj(log1p(argument)), g * conj(x / (1 + argument))
  kinks:
    (x == 0) & (y == -1): 0, 0

entr:
  summary: -x * log(x), or 0 at 0, where its gradient is 0 too.
  inputs: [x]
  definition: where(x == 0, 0, -x * log(x))
  forward: entr(x)
  backward:
    x: where(x == 0, 0, -g * (1 + log(x)))
  kinks: {x == 0: 0}
