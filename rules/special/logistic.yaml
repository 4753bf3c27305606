logit:
  summary: The logarithm of the odds, which is the inverse of expit.
  inputs: [x]
  definition: log(x / (1 - x))
  forward: logit(x)
  backward:
    x: g / (x * (1 - x))

log_expit:
  summary: The logarithm of the logistic sigmoid, accurate in both tails.
  inputs: [x]
  definition: -log1p(exp(-x))
  forward: -logaddexp(0, -x)
  backward:
    x: g * expit(-x)
