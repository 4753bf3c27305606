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
