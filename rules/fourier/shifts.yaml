fftshift:
  summary: Move the zero frequency to the middle of each axis.
  inputs: [x]
  params: {axes: {default: None, kind: axis}}
  complex: true
  integer: true
  definition: fftshift(x, axes)
  backward:
    x: ifftshift(g, axes)

ifftshift:
  summary: Move the zero frequency from the middle of each axis back to its start.
  inputs: [x]
  params: {axes: {default: None, kind: axis}}
  complex: true
  integer: true
  definition: ifftshift(x, axes)
  backward:
    x: fftshift(g, axes)

resized:
  summary: An array cut off, or filled up with zeros, at the end of each axis.
  module: false
  inputs: [x]
  params: {shape: {kind: shape}}
  complex: true
  definition: resized(x, shape)
  backward:
    x: resized(g, x.shape)
