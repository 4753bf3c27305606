expm:
  summary: The matrix exponential.
  inputs: {A: ... n n}
  complex: true
  definition: expm(A)
  output_shape: A.shape
  backward:
    A: expm_derivative(conj(A).mT, g)

# It is a corner of the exponential of [[a, e], [0, a]], so its own derivative is of that matrix.
expm_derivative:
  summary: The derivative of the matrix exponential at `a` in the direction `e`.
  module: false
  inputs: {a: n n, e: n n}
  complex: true
  tested: The provers know the derivative of the matrix exponential, but not its second.
  definition: expm_derivative(a, e)
  backward:
    a: |
      n, zero = a.shape[-1], zeros_like(g)
      back = conj(a).mT + zero
      upper, lower = concatenate((back, zero), -1), concatenate((conj(e).mT + zero, back), -1)
      corner = concatenate((concatenate((zero, g), -1), concatenate((zero, zero), -1)), -2)
      dblocks = expm_derivative(concatenate((upper, lower), -2), corner)
      dblocks[..., :n, :n] + dblocks[..., n:, n:]
    e: expm_derivative(conj(a).mT, g)

sqrtm:
  summary: The principal square root of a matrix.
  inputs: {A: ... n n}
  complex: true
  definition: sqrtm(A)
  # From X X = A: X dX + dX X = dA.
  backward:
    A: |
      adjoint = conj(out).mT
      solve_sylvester(adjoint, adjoint, g)

solve_sylvester:
  summary: Solve a @ x + x @ b = q.
  inputs: {a: ... m m, b: ... n n, q: ... m n}
  complex: true
  matrices: true
  definition: solve_sylvester(a, b, q)
  backward: |
    y = solve_sylvester(conj(a).mT, conj(b).mT, g)
    -(y @ conj(out).mT), -(conj(out).mT @ y), y

matrix_power:
  summary: A whole power of a matrix, by repeated squaring. A negative one inverts it first.
  inputs: {a: ... m m}
  params:
    n: {kind: integer, samples: [0, 1, 2, 3, 4, 5, 6, 11, -1, -2, -3, -6]}
  complex: true
  matrices: true
  integer: true
  tested: The provers follow no loop whose length is a param.
  definition: |
    base = inv(a) if n < 0 else a
    power = where(on_diagonal(a.shape, 0, -2, -1), ones_like(a), 0)
    for _ in range(-n if n < 0 else n):
        power = power @ base
    power
  forward: |
    base = inv(a) if n < 0 else a
    power = base if n else where(on_diagonal(a.shape, 0, -2, -1), ones_like(a), 0)
    for digit in binary_digits(n)[1:]:
        power = power @ power @ base if digit else power @ power
    power
  output_shape: a.shape
  # The gradient is the derivative of the adjoint's power along g, so no square need be kept.
  backward:
    a: |
      adjoint = conj(base).mT
      raised, slope = adjoint, g if n else zeros_like(g)
      for digit in binary_digits(n)[1:]:
          raised, slope = raised @ raised, slope @ raised + raised @ slope
          if digit:
              raised, slope = raised @ adjoint, slope @ adjoint + raised @ g
      -(adjoint @ slope @ adjoint) if n < 0 else slope
