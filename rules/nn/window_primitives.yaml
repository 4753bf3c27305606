# The primitives under the convolutions, the poolings and `interpolate`. All are linear, and each
# one's gradient is another of them.

unfold:
  summary: The entries of each sliding window of an image.
  module: false
  inputs: {x: ... h w}
  params:
    kernel: {kind: shape}
    count: {kind: shape}
    steps: &steps {kind: opaque, samples: ["(1, 1, 1, 1), (1, 0, 0, 1)", "(2, 1, 0, 1), (1, 0, 1, 2)"]}
  definition: unfold(x, kernel, count, steps)
  backward:
    x: fold(g, x.shape[-2:], steps)

fold:
  summary: For each entry of an image, the sum of what the windows hold there.
  module: false
  inputs: {windows: ... i j y x}
  params:
    size: {kind: shape}
    steps: *steps
  definition: fold(windows, size, steps)
  backward:
    windows: unfold(g, windows.shape[-4:-2], windows.shape[-2:], steps)

window_sum:
  summary: The sum of each sliding window of an image.
  module: false
  inputs: {x: ... h w}
  params:
    kernel: {kind: shape}
    count: {kind: shape}
    steps: *steps
  definition: window_sum(x, kernel, count, steps)
  backward:
    x: |
      repeated = broadcast_to(g[..., None, None, :, :], (*x.shape[:-2], *kernel, *count))
      fold(repeated, x.shape[-2:], steps)

unfold_matmul:
  summary: A grouped convolution of images with filters.
  module: false
  inputs: {images: n groups c h w, filters: groups f c i j}
  params:
    count: {kind: shape}
    steps: *steps
  definition: unfold_matmul(images, filters, count, steps)
  backward:
    images: matmul_fold(g, filters, images.shape[3:], steps)
    filters: unfold_outer(images, g, filters.shape[3:], steps)

matmul_fold:
  summary: A grouped transposed convolution of feature maps with filters.
  module: false
  inputs: {maps: n groups f y x, filters: groups f c i j}
  params:
    size: {kind: shape}
    steps: *steps
  definition: matmul_fold(maps, filters, size, steps)
  backward:
    maps: unfold_matmul(g, filters, maps.shape[3:], steps)
    filters: unfold_outer(g, maps, filters.shape[3:], steps)

unfold_outer:
  summary: The products of feature maps with an image's windows, summed into the shape of filters.
  module: false
  inputs: {images: n groups c h w, maps: n groups f y x}
  params:
    kernel: {kind: shape}
    steps: *steps
  definition: unfold_outer(images, maps, kernel, steps)
  backward:
    images: matmul_fold(maps, g, images.shape[3:], steps)
    maps: unfold_matmul(images, g, maps.shape[3:], steps)

resample:
  summary: An array with its last axes interpolated to a new size, or the transpose of that map.
  module: false
  inputs: [x]
  params:
    size: {kind: shape}
    methods:
      kind: opaque
      samples:
        - "('area', False, None),"
        - "('linear', True, None), ('nearest', False, None)"
        - "('cubic', False, None), ('linear', False, 1.5)"
    transposed: false
  definition: resample(x, size, methods, transposed)
  backward:
    x: resample(g, x.shape[-len(size):], methods, not transposed)
