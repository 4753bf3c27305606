conj:
  summary: The complex conjugate.
  inputs: [x]
  complex: true
  integer: true
  definition: conj(x)
  forward: copy(conj(x))  # NumPy's is a new array, even for real x
  backward:
    x: conj(g)

real:
  summary: The real part.
  inputs: [val]
  complex: true
  integer: true
  definition: real(val)
  backward: {val: g}

imag:
  summary: The imaginary part.
  inputs: [val]
  complex: true
  integer: true
  definition: imag(val)
  backward:
    val: 1j * g if iscomplexobj(val) else 0
