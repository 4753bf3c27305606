# Each mode is a window in the middle of the full convolution. An operand's gradient is the
# correlation of the window's cotangent with the other operand.

convolve:
  summary: The convolution of two vectors.
  inputs: {a: m, v: n}
  params:
    mode: &mode {default: full, choices: [full, same, valid]}
  complex: true
  integer: true
  definition: convolve(a, v, mode)
  output_shape: convolved_shape(a.shape, v.shape, mode, commutes=True)
  backward: |
    start = centred_start(a.shape, v.shape, g.shape)
    da = correlation(g, conj(v), start, a.shape, "direct")
    dv = correlation(g, conj(a), start, v.shape, "direct")
    da, dv

signal_convolve:
  summary: The convolution of two arrays of one rank, over all their axes.
  inputs: {in1: ... m, in2: ... n}
  params:
    mode: *mode
    method: {default: auto, choices: [auto, direct, fft]}
  complex: true
  integer: true
  definition: signal_convolve(in1, in2, mode, method)
  output_shape: convolved_shape(in1.shape, in2.shape, mode, commutes=False)
  backward: |
    start = centred_start(in1.shape, in2.shape, g.shape)
    din1 = correlation(g, conj(in2), start, in1.shape, method)
    din2 = correlation(g, conj(in1), start, in2.shape, method)
    din1, din2

convolution:
  summary: "A window of a convolution: out[k] is the sum of x[k + start - j] * y[j]."
  module: false
  inputs: {x: ... m, y: ... n}
  params: &window
    start: {kind: shape}
    shape: {kind: shape}
    method: {kind: choice, choices: [direct]}
  complex: true
  definition: convolution(x, y, start, shape, method)
  backward:
    x: correlation(g, conj(y), start, x.shape, method)
    y: correlation(g, conj(x), start, y.shape, method)

correlation:
  summary: "A window of a correlation: out[i] is the sum of x[i + j - start] * y[j]."
  module: false
  inputs: {x: ... m, y: ... n}
  params: *window
  complex: true
  definition: correlation(x, y, start, shape, method)
  backward:
    x: convolution(g, conj(y), start, x.shape, method)
    y: correlation(conj(x), g, start, y.shape, method)
