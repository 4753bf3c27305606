# These are flat between their jumps. At a jump they give the gradient that they have beside it.

floor:
  summary: The largest whole number that is at most x. Its gradient is 0.
  inputs: [x]
  integer: true
  definition: floor(x)
  backward:
    x: zeros_like(x)

ceil:
  summary: The smallest whole number that is at least x. Its gradient is 0.
  inputs: [x]
  integer: true
  definition: ceil(x)
  backward:
    x: zeros_like(x)

trunc:
  summary: The whole number next to x on the side of 0. Its gradient is 0.
  inputs: [x]
  integer: true
  definition: trunc(x)
  backward:
    x: zeros_like(x)

round:
  summary: The nearest number with this many decimals; a tie goes to the even one. Its gradient is 0.
  inputs: [a]
  params: {decimals: 0}
  domain: decimals % 1 == 0
  complex: true
  integer: true
  definition: round(a, decimals)
  backward:
    a: zeros_like(a)

floor_divide:
  summary: The floor of a quotient. Its gradients are 0.
  inputs: [x1, x2]
  integer: true
  definition: floor(x1 / x2)
  forward: x1 // x2
  backward: zeros_like(x1), zeros_like(x2)

remainder:
  summary: What is left of x1 after floor division by x2. It has the sign of x2.
  inputs: [x1, x2]
  integer: true
  definition: x1 - x2 * floor(x1 / x2)
  forward: x1 % x2
  backward:
    x1: g
    x2: -g * (x1 // x2)
