# One layer over a sequence of shape (T, N, I) or (T, I), with PyTorch's weights and order of gates.

rnn:
  summary: An Elman layer. It gives the state after every step, and the last one.
  inputs:
    input: &sequence t i | t n i
    h_0: &state h | n h
    weight_ih: h i
    weight_hh: h h
    bias_ih: h
    bias_hh: h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n]
  params:
    nonlinearity: {default: tanh, choices: [tanh, relu]}
  domain: h_0.ndim + 1 == input.ndim
  definition: |
    driven = linear(input, weight_ih, bias_ih)
    driven = driven if bias_hh is None else driven + bias_hh
    h, states = h_0, zeros_like(driven)
    for t in range(len(input)):
        total = driven[t] + linear(h, weight_hh)
        h = tanh(total) if nonlinearity == "tanh" else relu(total)
        states = add_at(states, t, h)
    states, copy(h)
  backward: |
    slopes = 1 - states * states if nonlinearity == "tanh" else states > 0
    dh, dtotals = g[1], zeros_like(states)
    for t in reversed(range(len(input))):
        dtotal = (dh + g[0][t]) * slopes[t]
        dtotals = add_at(dtotals, t, dtotal)
        dh = dtotal @ weight_hh
    previous = concatenate((h_0[None], states))[:-1]
    dweight_ih = einsum_onto("...m,...k->...mk", weight_ih.shape, dtotals, input)
    dweight_hh = einsum_onto("...m,...k->...mk", weight_hh.shape, dtotals, previous)
    dtotals @ weight_ih, dh, dweight_ih, dweight_hh, dtotals, dtotals
  tested: &by_steps The provers follow no loop whose length is a size.
  examples:
    - signed(3, 2, 4), signed(2, 3), signed(3, 4), signed(3, 3), signed(3), signed(3)
    - signed(3, 2), signed(3), signed(3, 2), signed(3, 3), nonlinearity="relu"

lstm:
  summary: >-
    A layer of long short-term memory. It gives the hidden state after every step, and the last
    hidden and cell states. The weights' rows are for the input, forget, cell and output gates.
  inputs:
    input: *sequence
    h_0: *state
    c_0: *state
    weight_ih: 4*h i
    weight_hh: 4*h h
    bias_ih: 4*h
    bias_hh: 4*h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n, c_n]
  domain: h_0.ndim + 1 == input.ndim and c_0.ndim == h_0.ndim
  definition: |
    driven, width = linear(input, weight_ih, bias_ih), h_0.shape[-1]
    driven = driven if bias_hh is None else driven + bias_hh
    h, c = h_0, c_0
    states = cells = zeros_like(driven[..., :width])
    for t in range(len(input)):
        gates = driven[t] + linear(h, weight_hh)
        admit = expit(gates[..., :width])
        keep = expit(gates[..., width : 2 * width])
        candidate = tanh(gates[..., 2 * width : 3 * width])
        reveal = expit(gates[..., 3 * width :])
        c = keep * c + admit * candidate
        h = reveal * tanh(c)
        states, cells = add_at(states, t, h), add_at(cells, t, c)
    states, copy(h), copy(c)
  # With the states known, every step's gates and their slopes are computed at once.
  backward: |
    previous = concatenate((h_0[None], states))[:-1]
    earlier = concatenate((c_0[None], cells))[:-1]
    totals = driven + linear(previous, weight_hh)
    opened, squashed = expit(totals), tanh(cells)
    admits, keeps = opened[..., :width], opened[..., width : 2 * width]
    candidates = tanh(totals[..., 2 * width : 3 * width])
    turning = opened * expit(-totals)
    by_admit = candidates * turning[..., :width]
    by_keep = earlier * turning[..., width : 2 * width]
    by_candidate = admits * (1 - candidates * candidates)
    by_reveal = squashed * turning[..., 3 * width :]
    by_cell = opened[..., 3 * width :] * (1 - squashed * squashed)
    slopes = concatenate((by_admit, by_keep, by_candidate, by_reveal), -1)
    dh, dc, dtotals = g[1], g[2], zeros_like(totals)
    for t in reversed(range(len(input))):
        dstate = dh + g[0][t]
        dcell = dc + dstate * by_cell[t]
        dtotal = concatenate((dcell, dcell, dcell, dstate), -1) * slopes[t]
        dtotals = add_at(dtotals, t, dtotal)
        dh, dc = dtotal @ weight_hh, dcell * keeps[t]
    dweight_ih = einsum_onto("...m,...k->...mk", weight_ih.shape, dtotals, input)
    dweight_hh = einsum_onto("...m,...k->...mk", weight_hh.shape, dtotals, previous)
    dtotals @ weight_ih, dh, dc, dweight_ih, dweight_hh, dtotals, dtotals
  tested: *by_steps
  examples:
    - signed(3, 2, 3), signed(2, 2), signed(2, 2), signed(8, 3), signed(8, 2), signed(8), signed(8)
    - signed(3, 2), signed(3), signed(3), signed(12, 2), signed(12, 3)

gru:
  summary: >-
    A layer of gated recurrent units. It gives the state after every step, and the last one. The
    weights' rows are for the reset gate, the update gate and the new state.
  inputs:
    input: *sequence
    h_0: *state
    weight_ih: 3*h i
    weight_hh: 3*h h
    bias_ih: 3*h
    bias_hh: 3*h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n]
  domain: h_0.ndim + 1 == input.ndim
  definition: |
    driven, width = linear(input, weight_ih, bias_ih), h_0.shape[-1]
    h, states = h_0, zeros_like(driven[..., :width])
    for t in range(len(input)):
        outer, inner = driven[t], linear(h, weight_hh, bias_hh)
        reset = expit(outer[..., :width] + inner[..., :width])
        update = outer[..., width : 2 * width] + inner[..., width : 2 * width]
        candidate = tanh(outer[..., 2 * width :] + reset * inner[..., 2 * width :])
        h = expit(-update) * candidate + expit(update) * h
        states = add_at(states, t, h)
    states, copy(h)
  backward: |
    previous = concatenate((h_0[None], states))[:-1]
    fed = linear(previous, weight_hh, bias_hh)
    resetting = driven[..., :width] + fed[..., :width]
    updating = driven[..., width : 2 * width] + fed[..., width : 2 * width]
    resets, keeps, renews = expit(resetting), expit(updating), expit(-updating)
    candidates = tanh(driven[..., 2 * width :] + resets * fed[..., 2 * width :])
    by_candidate = renews * (1 - candidates * candidates)
    by_reset = by_candidate * fed[..., 2 * width :] * resets * expit(-resetting)
    by_update = (previous - candidates) * keeps * renews
    slopes = concatenate((by_reset, by_update, by_candidate * resets), -1)
    dh, dstates = g[1], zeros_like(states)
    for t in reversed(range(len(input))):
        dstate = dh + g[0][t]
        dstates = add_at(dstates, t, dstate)
        dh = concatenate((dstate, dstate, dstate), -1) * slopes[t] @ weight_hh + dstate * keeps[t]
    thrice = concatenate((dstates, dstates, dstates), -1)
    ddriven, dfed = thrice * concatenate((by_reset, by_update, by_candidate), -1), thrice * slopes
    dweight_ih = einsum_onto("...m,...k->...mk", weight_ih.shape, ddriven, input)
    dweight_hh = einsum_onto("...m,...k->...mk", weight_hh.shape, dfed, previous)
    ddriven @ weight_ih, dh, dweight_ih, dweight_hh, ddriven, dfed
  tested: *by_steps
  examples:
    - signed(3, 2, 3), signed(2, 2), signed(6, 3), signed(6, 2), signed(6), signed(6)
    - signed(3, 2), signed(3), signed(9, 2), signed(9, 3)
