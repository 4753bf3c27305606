tan:
  summary: The tangent.
  inputs: [x]
  complex: true
  definition: tan(x)
  # Far from the real axis 1 + out**2 would cancel. Dividing by a complex infinity gives NaN, not 0.
  backward:
    x: |
      if iscomplexobj(x):
          c = cos(x)
          return where(isinf(c), 0, g * conj(1 / c / c))
      g * (1 + out * out)

hypot:
  summary: The length of the vector (x1, x2), without overflow. Its gradient at the origin is 0.
  inputs: [x1, x2]
  definition: hypot(x1, x2)
  backward: |
    divisor = where(out == 0, 1, out)
    g * (x1 / divisor), g * (x2 / divisor)
  kinks:
    out == 0: 0, 0

fabs:
  summary: The absolute value, as a float. Its gradient at 0 is 0.
  inputs: [x]
  definition: abs(x)
  backward:
    x: g * sign(x)
  kinks: {x == 0: 0}

deg2rad:
  summary: Degrees as radians.
  inputs: [x]
  definition: x * (pi / 180)
  backward:
    x: g * (pi / 180)

rad2deg:
  summary: Radians as degrees.
  inputs: [x]
  definition: x * (180 / pi)
  backward:
    x: g * (180 / pi)

angle:
  summary: The argument of a complex number. Its gradient at 0 is 0.
  inputs: [z]
  params: {deg: false}
  complex: true
  definition: |
    radians = arctan2(imag(z), real(z))
    rad2deg(radians) if deg else radians
  backward:
    z: |
      if iscomplexobj(z):
          return where(z == 0, 0, (rad2deg(g) if deg else g) / conj(z) * 1j)
      zeros_like(z)
  tangent: |
    if not iscomplexobj(z):
        return zeros_like(out)
    turn = where(z == 0, 0, imag(z_dot / z))
    rad2deg(turn) if deg else turn
  kinks: {z == 0: 0}
