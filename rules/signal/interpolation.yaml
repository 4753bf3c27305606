interp:
  summary: The broken line through the points (xp, fp), at each x. A corner gets its gentlest slope.
  inputs: {x: ..., xp: n, fp: n}
  params: {left: None, right: None}
  domain: xp[1:] >= xp[:-1]
  # Beyond either end, both knots are that end. Only NaN differs from itself, and one knot is a constant.
  definition: |
    before, after = knot_beside(xp, x, 0), knot_beside(xp, x, 1)
    start, end, low = take(xp, before), take(xp, after), take(fp, before)
    width, rise = end - start, take(fp, after) - low
    is_level = width == 0
    share = where(is_level | (x == start), 0, (x - start) / where(is_level, 1, width))
    line = where((x != x) & (xp.size > 1), x, low + times(share, rise))
    line = line if left is None else where(x < start, left, line)
    line if right is None else where(x > end, right, line)
  output_shape: x.shape
  backward: |
    dline = g if left is None else where(x < start, 0, g)
    dline = dline if right is None else where(x > end, 0, dline)
    leaving = rise / where(is_level, 1, width) * ~is_level
    previous, reached = knot_beside(xp, x, 0, True), knot_beside(xp, x, 1, True)
    back = take(xp, reached) - take(xp, previous)
    arriving = (take(fp, reached) - take(fp, previous)) / where(back == 0, 1, back)
    gentlest = clip(0, minimum(arriving, leaving), maximum(arriving, leaving))
    dx = dline * where(x == start, gentlest, leaving)
    dxp = scatter_add(dx * (share - 1), before, xp.shape) - scatter_add(dx * share, after, xp.shape)
    dlow, dhigh = dline * (1 - share), dline * share
    dfp = scatter_add(dlow, before, fp.shape) + scatter_add(dhigh, after, fp.shape)
    dx, dxp, dfp
