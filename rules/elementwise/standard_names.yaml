# The names that the Python array API standard gives to other rules.

acos:
  summary: The inverse cosine, which is arccos.
  inputs: [x]
  complex: true
  definition: arccos(x)

acosh:
  summary: The inverse hyperbolic cosine, which is arccosh.
  inputs: [x]
  complex: true
  definition: arccosh(x)

asin:
  summary: The inverse sine, which is arcsin.
  inputs: [x]
  complex: true
  definition: arcsin(x)

asinh:
  summary: The inverse hyperbolic sine, which is arcsinh.
  inputs: [x]
  complex: true
  definition: arcsinh(x)

atan:
  summary: The inverse tangent, which is arctan.
  inputs: [x]
  complex: true
  definition: arctan(x)

atan2:
  summary: The angle of the point (x2, x1), which is arctan2. Its gradient at the origin is 0.
  inputs: [x1, x2]
  definition: arctan2(x1, x2)
  kinks:
    (x1 == 0) & (x2 == 0): 0, 0

atanh:
  summary: The inverse hyperbolic tangent, which is arctanh.
  inputs: [x]
  complex: true
  definition: arctanh(x)

pow:
  summary: Raise the first array to the powers in the second, as power does.
  inputs: [x1, x2]
  complex: true
  integer: true
  definition: power(x1, x2)
