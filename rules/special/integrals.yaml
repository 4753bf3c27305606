expi:
  summary: The exponential integral Ei.
  inputs: [x]
  definition: expi(x)
  backward:
    x: g * (exp(x) / x)

owens_t:
  summary: Owen's T function.
  inputs: [h, a]
  definition: owens_t(h, a)
  backward:
    h: g * (-exp(-h * h / 2) / sqrt(8 * pi) * erf(a * h / sqrt(2)))
    a: g * (exp(-(h * h + (a * h) ** 2) / 2) / (2 * pi) / hypot(a, 1) / hypot(a, 1))
