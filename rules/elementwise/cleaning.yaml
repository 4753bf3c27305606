# A proof is about finite values. What these do with NaN and infinity is tested.

fmax:
  summary: The larger of two arrays, ignoring NaN, which gets no gradient. A tie splits it evenly.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: maximum(x1, x2)
  forward: fmax(x1, x2)
  backward: |
    share = where(x1 == x2, g / 2, g)
    where(x1 == out, share, 0), where(x2 == out, share, 0)
  tangent: |
    both = where(x1 == out, x1_dot, 0) + where(x2 == out, x2_dot, 0)
    where(x1 == x2, both / 2, both)
  kinks:
    x1 == x2: g / 2, g / 2

fmin:
  summary: The smaller of two arrays, ignoring NaN, which gets no gradient. A tie splits it evenly.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: minimum(x1, x2)
  forward: fmin(x1, x2)
  backward: |
    share = where(x1 == x2, g / 2, g)
    where(x1 == out, share, 0), where(x2 == out, share, 0)
  tangent: |
    both = where(x1 == out, x1_dot, 0) + where(x2 == out, x2_dot, 0)
    where(x1 == x2, both / 2, both)
  kinks:
    x1 == x2: g / 2, g / 2

nan_to_num:
  summary: Replace NaN and infinity by finite numbers. What is replaced gets no gradient.
  inputs: [x]
  params:
    copy: {default: true, choices: [true]}
    nan: 0.0
    posinf: None
    neginf: None
  complex: true
  integer: true
  definition: nan_to_num(x, True, nan, posinf, neginf)
  backward:
    x: |
      if iscomplexobj(x):
          return where(isfinite(x.real), g.real, 0) + where(isfinite(x.imag), g.imag, 0) * 1j
      where(isfinite(x), g, 0)
  tangent: |
    if not iscomplexobj(x):
        return where(isfinite(x), x_dot, 0)
    where(isfinite(x.real), x_dot.real, 0) + where(isfinite(x.imag), x_dot.imag, 0) * 1j

real_if_close:
  summary: The real part, if every imaginary part is under tol roundings; otherwise a itself.
  inputs: [a]
  params: {tol: 100}
  complex: true
  integer: true
  definition: real_if_close(a, tol)
  backward: {a: g}
  tested: Whether the output is real depends on the values, and the provers fix that beforehand.

stop_gradient:
  summary: A copy that passes no gradient back.
  inputs: [x]
  complex: true
  integer: true
  definition: copy(x)
  backward:
    x: zeros_like(x)
  frozen: {x: "True"}
