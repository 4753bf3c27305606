diff:
  summary: The n-th difference along an axis, after joining any values to its ends.
  inputs: [a, prepend, append]
  optional: [prepend, append]
  params:
    n: {default: 1, kind: integer}
    axis: {default: -1, single: true}
  signature: a, n, axis, prepend, append
  domain: n >= 0 and (n > 0 or (prepend is None and append is None))
  complex: true
  integer: true
  definition: |
    whole, end = a, reduced_shape(a.shape, axis, True)
    if prepend is not None:
        first = broadcast_to(prepend, end) if prepend.ndim == 0 else prepend
        whole = concatenate((first, whole), axis)
    if append is not None:
        last = broadcast_to(append, end) if append.ndim == 0 else append
        whole = concatenate((whole, last), axis)
    differences(whole, n, axis, maximum(whole.shape[axis] - n, 0), lagging=False)

differences:
  summary: The n-th differences that start, or if lagging end, at the first places of an axis.
  module: false
  inputs: [x]
  params:
    n: {kind: integer}
    axis: {kind: axis, single: true}
    length: {kind: size}
    lagging: false
  domain: n >= 0
  complex: true
  definition: differences(x, n, axis, length, lagging)
  backward:
    x: (-1) ** n * differences(g, n, axis, x.shape[axis], not lagging)

gradient:
  summary: The slopes of samples along each axis, given a step or, for one axis, their coordinates.
  inputs: {f: ... n}
  outputs: ["*slopes"]
  params:
    spacing: &spacing {default: None, kind: array, pattern: " | k", differentiable: true}
    axis: None
    edge_order: &edge_order {default: 1, choices: [1, 2]}
  signature: f, spacing, *, axis, edge_order
  complex: true
  most_cases: 200
  tested: &sliced The provers take too long over slices of slices.
  definition: |
    axes = transform_axes(f.ndim, None, axis)
    has_one_axis = len(axes) == 1
    if has_one_axis:
        return slopes_along(f, spacing, axes[0], edge_order)
    slopes = ()
    for one in axes:
        slopes = (*slopes, slopes_along(f, spacing, one, edge_order))
    slopes
  examples: ["signed(2, 4), rising(4), axis=1, edge_order=2", "signed(3, 3), 0.5"]

slopes_along:
  summary: At each sample, the slope of the parabola through it and its neighbours along an axis.
  module: false
  inputs: {f: ... n}
  params:
    spacing: *spacing
    axis: {default: -1, single: true}
    edge_order: *edge_order
  complex: true
  most_cases: 200
  tested: *sliced
  definition: |
    samples = swapaxes(f, axis, -1)
    chords = samples[..., 1:] - samples[..., :-1]
    # With even steps a sample has no weight in its own slope, even if it is NaN.
    inner = (samples[..., 2:] - samples[..., :-2]) / 2
    if spacing is not None:
        if spacing.ndim == 0:
            chords, inner = chords / spacing, inner / spacing
        else:
            places = reshape(spacing, required_shape("spacing", spacing.shape, samples.shape[-1:]))
            steps = places[1:] - places[:-1]
            chords, share = chords / steps, steps[:-1] / (steps[:-1] + steps[1:])
            inner = chords[..., :-1] + share * (chords[..., 1:] - chords[..., :-1])
    first, last = chords[..., 0], chords[..., -1]
    if edge_order == 2:
        first, last = 2 * first - inner[..., 0], 2 * last - inner[..., -1]
    swapaxes(concatenate((first[..., None], inner, last[..., None]), -1), axis, -1)
  backward:
    f: |
      dslopes = swapaxes(g, axis, -1)
      dfirst, dinner, dlast = dslopes[..., :1], dslopes[..., 1:-1], dslopes[..., -1:]
      zero, zeros = zeros_like(dfirst), zeros_like(dinner)
      if edge_order == 2:
          rest = zeros[..., 1:]
          dinner = dinner - concatenate((dfirst, rest), -1) - concatenate((rest, dlast), -1)
      dchords = edge_order * (concatenate((dfirst, zeros), -1) + concatenate((zeros, dlast), -1))
      if spacing is not None and spacing.ndim > 0:
          dearlier = concatenate(((1 - share) * dinner, zero), -1)
          dchords = (dchords + dearlier + concatenate((zero, share * dinner), -1)) / steps
      dsamples = concatenate((zero, dchords), -1) - concatenate((dchords, zero), -1)
      if spacing is None or spacing.ndim == 0:
          dahead = concatenate((zero, zero, dinner), -1)
          dsamples = dsamples + (dahead - concatenate((dinner, zero, zero), -1)) / 2
          if spacing is not None:
              dsamples = dsamples / spacing
      swapaxes(dsamples, axis, -1)
