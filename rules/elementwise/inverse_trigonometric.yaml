# A complex slope comes from `out`, so that on a branch cut it is that of the side the forward took.

arcsin:
  summary: The inverse sine.
  inputs: [x]
  complex: true
  definition: arcsin(x)
  backward:
    x: g / (conj(cos(out)) if iscomplexobj(x) else sqrt((1 - x) * (1 + x)))

arccos:
  summary: The inverse cosine.
  inputs: [x]
  complex: true
  definition: arccos(x)
  backward:
    x: -g / (conj(sin(out)) if iscomplexobj(x) else sqrt((1 - x) * (1 + x)))

arctan:
  summary: The inverse tangent.
  inputs: [x]
  complex: true
  definition: arctan(x)
  # These stay in range where 1 + x**2 would not.
  backward:
    x: |
      if iscomplexobj(x):
          return g / conj(x + 1j) / conj(x - 1j)
      g * hypot(x, 1) ** -2
  tangent: |
    if iscomplexobj(x):
        return x_dot / (x + 1j) / (x - 1j)
    x_dot * hypot(x, 1) ** -2

arctan2:
  summary: The angle of the point (x2, x1). Its gradient at the origin is 0.
  inputs: [x1, x2]
  definition: arctan2(x1, x2)
  backward: |
    radius = hypot(x1, x2)
    divisor = where(radius == 0, 1, radius)
    g * (x2 / divisor / divisor), -g * (x1 / divisor / divisor)
  kinks:
    (x1 == 0) & (x2 == 0): 0, 0

arcsinh:
  summary: The inverse hyperbolic sine.
  inputs: [x]
  complex: true
  definition: arcsinh(x)
  backward:
    x: g / (conj(cosh(out)) if iscomplexobj(x) else hypot(x, 1))

arccosh:
  summary: The inverse hyperbolic cosine.
  inputs: [x]
  complex: true
  definition: arccosh(x)
  backward:
    x: g / (conj(sinh(out)) if iscomplexobj(x) else sqrt(x - 1) * sqrt(x + 1))

arctanh:
  summary: The inverse hyperbolic tangent.
  inputs: [x]
  complex: true
  definition: arctanh(x)
  backward:
    x: g / conj(1 - x) / conj(1 + x)
