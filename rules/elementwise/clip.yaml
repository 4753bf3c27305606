clip:
  summary: Limit the entries to an interval. A tie with a bound splits the gradient evenly.
  inputs: [a, a_min, a_max]
  optional: [a_min, a_max]
  integer: true
  definition: |
    raised = a if a_min is None else maximum(a, a_min)
    copy(raised) if a_max is None else minimum(raised, a_max)
  forward: clip(a, a_min, a_max)
  # Where all three are equal, the output follows a_max alone.
  backward: |
    raised = a if a_min is None else maximum(a, a_min)
    if a_max is None:
        draised = g
    else:
        tied = raised == a_max if a_min is None else (raised == a_max) & (a != a_min)
        draised = where(tied, g / 2, where(raised >= a_max, 0, g))
    if a_min is None:
        da = draised
    else:
        da = where(a == a_min, draised / 2, where(a < a_min, 0, draised))
    da, draised - da, g - draised
  tangent: |
    if a_min is None:
        raised, raised_dot = a, a_dot
    else:
        raised = maximum(a, a_min)
        raised_dot = where(a == a_min, (a_dot + a_min_dot) / 2, where(a < a_min, a_min_dot, a_dot))
    if a_max is None:
        return raised_dot
    tied = raised == a_max if a_min is None else (raised == a_max) & (a != a_min)
    where(tied, (raised_dot + a_max_dot) / 2, where(raised >= a_max, a_max_dot, raised_dot))
