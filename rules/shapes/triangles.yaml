# A vector stands for the square matrix that has it in every row.

tril:
  summary: The entries on and below diagonal k, and zeros above.
  inputs: {m: ... n}
  params: {k: 0}
  complex: true
  integer: true
  definition: tril(m, k)
  backward:
    m: tril(g, k)

triu:
  summary: The entries on and above diagonal k, and zeros below.
  inputs: {m: ... n}
  params: {k: 0}
  complex: true
  integer: true
  definition: triu(m, k)
  backward:
    m: triu(g, k)
