# The adjoint of a transform is the opposite one, at the same scale. A transform first cuts or pads
# its input to length, and `resized` takes the gradient back to the input's shape.

fft:
  summary: The discrete Fourier transform along an axis.
  inputs: [a]
  params: &along_an_axis
    n: {default: None, kind: size}
    axis: -1
    norm: &norm {default: None, choices: [None, backward, ortho, forward]}
  complex: true
  definition: fft(a, n, axis, norm)
  output_shape: transform_shape("fft", a.shape, n, axis)
  backward:
    a: resized(ifft(g, None, axis, adjoint_norm(norm)), a.shape)

ifft:
  summary: The inverse discrete Fourier transform along an axis.
  inputs: [a]
  params: *along_an_axis
  complex: true
  definition: ifft(a, n, axis, norm)
  output_shape: transform_shape("fft", a.shape, n, axis)
  backward:
    a: resized(fft(g, None, axis, adjoint_norm(norm)), a.shape)

# irfft counts a bin twice if it has a mirror image, and rfft gives it once.

rfft:
  summary: The half of a real array's spectrum that has no negative frequency.
  inputs: [a]
  params: *along_an_axis
  definition: rfft(a, n, axis, norm)
  output_shape: transform_shape("rfft", a.shape, n, axis)
  backward:
    a: |
      length = a.shape[axis] if n is None else n
      share = 1 / multiplicity(length, axis, a.ndim)
      resized(irfft(g * share, length, axis, adjoint_norm(norm)), a.shape)

irfft:
  summary: The real array that has this half spectrum.
  inputs: [a]
  params: *along_an_axis
  complex: true
  definition: irfft(a, n, axis, norm)
  output_shape: transform_shape("irfft", a.shape, n, axis)
  backward:
    a: |
      spectrum = rfft(g, None, axis, adjoint_norm(norm))
      resized(spectrum * multiplicity(g.shape[axis], axis, a.ndim), a.shape)

hfft:
  summary: The real spectrum of a Hermitian signal, given its first half.
  inputs: [a]
  params: *along_an_axis
  complex: true
  definition: irfft(conj(a), n, axis, adjoint_norm(norm))
  output_shape: transform_shape("irfft", a.shape, n, axis)

ihfft:
  summary: The first half of the Hermitian signal that has this real spectrum.
  inputs: [a]
  params: *along_an_axis
  definition: conj(rfft(a, n, axis, adjoint_norm(norm)))
  output_shape: transform_shape("rfft", a.shape, n, axis)

fftn:
  summary: The discrete Fourier transform over several axes.
  inputs: [a]
  params: &over_axes
    s: &lengths {default: None, kind: shape}
    axes: {default: None, kind: axis}
    norm: *norm
  complex: true
  definition: |
    over = transform_axes(a.ndim, s, axes)
    fftn(a, s, over, norm)
  output_shape: transform_shape("fft", a.shape, s, axes)
  backward:
    a: resized(ifftn(g, None, over, adjoint_norm(norm)), a.shape)

ifftn:
  summary: The inverse discrete Fourier transform over several axes.
  inputs: [a]
  params: *over_axes
  complex: true
  definition: |
    over = transform_axes(a.ndim, s, axes)
    ifftn(a, s, over, norm)
  output_shape: transform_shape("fft", a.shape, s, axes)
  backward:
    a: resized(fftn(g, None, over, adjoint_norm(norm)), a.shape)

rfftn:
  summary: The spectrum of a real array over several axes, halved along the last of them.
  inputs: [a]
  params: *over_axes
  definition: |
    over = transform_axes(a.ndim, s, axes)
    rfftn(a, s, over, norm)
  output_shape: transform_shape("rfft", a.shape, s, axes)
  backward:
    a: |
      lengths = transform_lengths(a.shape, s, over)
      share = 1 / multiplicity(lengths[-1], over[-1], a.ndim)
      resized(irfftn(g * share, lengths, over, adjoint_norm(norm)), a.shape)

irfftn:
  summary: The real array that has this spectrum, which is halved along the last of its axes.
  inputs: [a]
  params: *over_axes
  complex: true
  definition: |
    over = transform_axes(a.ndim, s, axes)
    irfftn(a, s, over, norm)
  output_shape: transform_shape("irfft", a.shape, s, axes)
  backward:
    a: |
      spectrum = rfftn(g, None, over, adjoint_norm(norm))
      resized(spectrum * multiplicity(g.shape[over[-1]], over[-1], a.ndim), a.shape)

fft2:
  summary: The discrete Fourier transform over the last two axes.
  inputs: [a]
  params: &over_two_axes
    s: *lengths
    axes: {default: "(-2, -1)", kind: axis}
    norm: *norm
  complex: true
  definition: fftn(a, s, axes, norm)
  output_shape: transform_shape("fft", a.shape, s, axes)

ifft2:
  summary: The inverse discrete Fourier transform over the last two axes.
  inputs: [a]
  params: *over_two_axes
  complex: true
  definition: ifftn(a, s, axes, norm)
  output_shape: transform_shape("fft", a.shape, s, axes)

rfft2:
  summary: The spectrum of a real array over the last two axes, halved along the last.
  inputs: [a]
  params: *over_two_axes
  definition: rfftn(a, s, axes, norm)
  output_shape: transform_shape("rfft", a.shape, s, axes)

irfft2:
  summary: The real array that has this spectrum over the last two axes.
  inputs: [a]
  params: *over_two_axes
  complex: true
  definition: irfftn(a, s, axes, norm)
  output_shape: transform_shape("irfft", a.shape, s, axes)
