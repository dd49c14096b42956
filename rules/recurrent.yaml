# RNN, GRU and LSTM.

- define: Zeros(zero)
  doc: The constant zero, all of whose elements are 0, or a tensor that is filled with it.
  forms:
    - is: ConstantOfShape(_, value=zero) | Expand(zero, _) | Tile(zero, _) | zero
      where:
        - not zero or all_equal(zero, 0)

- define: ZeroState(zero)
  doc: Zeros, one layer's share of them, or those of one or both directions, stacked.
  forms:
    - is: Zeros(zero) | Slice(Zeros(zero), **_)
    - is: View(Zeros(zero)) | Concat(View(Zeros(zero)), View(Zeros(_)), axis=_)

- rule: zero-initial-state
  doc: A recurrent layer starts from zeros when it is given no state.
  phase: clean
  cases:
    - match: RNN(x, w, r, b, lengths, ZeroState(_), **rest)
      emit: RNN(x, w, r, b, lengths, **rest)
    - match: y, h = RNN(x, w, r, b, lengths, ZeroState(_), **rest)
      emit: y, h = RNN(x, w, r, b, lengths, **rest)
    - match: GRU(x, w, r, b, lengths, ZeroState(_), **rest)
      emit: GRU(x, w, r, b, lengths, **rest)
    - match: y, h = GRU(x, w, r, b, lengths, ZeroState(_), **rest)
      emit: y, h = GRU(x, w, r, b, lengths, **rest)
    - match: LSTM(x, w, r, b, lengths, ZeroState(_), ZeroState(_), **rest)
      emit: LSTM(x, w, r, b, lengths, **rest)
    - match: y, h = LSTM(x, w, r, b, lengths, ZeroState(_), ZeroState(_), **rest)
      emit: y, h = LSTM(x, w, r, b, lengths, **rest)
    - match: y, h, c = LSTM(x, w, r, b, lengths, ZeroState(_), ZeroState(_), **rest)
      emit: y, h, c = LSTM(x, w, r, b, lengths, **rest)
  fires:
    - y, h = RNN(f32[S,2,3], f32[1,4,3], f32[1,4,4], initial_h=const(f32[1,2,4], 0), hidden_size=4); y, h
      => y, h = RNN(_, _, _, hidden_size=4)
    - start = ConstantOfShape(Shape(f32[1,B,2]));
      y, h = GRU(f32[S,B,3], f32[1,6,3], f32[1,6,2], f32[1,12], none, start, hidden_size=2); y, h
      => y, h = GRU(_, _, _, _, hidden_size=2)
    - start = Slice(Expand(0.0, Shape(f32[2,B,2])), [1], [2], [0]);
      y, h, c = LSTM(f32[S,B,3], f32[1,8,3], f32[1,8,2], none, none, start, start, f32[1,6], hidden_size=2); y, h, c
      => y, h, c = LSTM(_, _, _, P=_, hidden_size=2)
    - start = ConstantOfShape(Shape(f32[1,B,2]), value=const(f32[1], 0));
      LSTM(f32[S,B,3], f32[1,8,3], f32[1,8,2], none, none, start, start, hidden_size=2)
      => LSTM(_, _, _, hidden_size=2)
    - RNN(f32[S,B,3], f32[1,2,3], f32[1,2,2], initial_h=Tile(const(f32[1,1,2], 0), Shape(f32[1,B,1])), hidden_size=2)
      => RNN(_, _, _, hidden_size=2)
    - half = Unsqueeze(Expand(0.0, Shape(f32[B,2])), axes=[0]);
      GRU(f32[S,B,3], f32[2,6,3], f32[2,6,2], initial_h=Concat(half, half, axis=0), direction="bidirectional", hidden_size=2)
      => GRU(_, _, _, direction="bidirectional", hidden_size=2)
  skips:
    - start = Expand(0.5, Shape(f32[1,B,2]));
      y, h = GRU(f32[S,B,3], f32[1,6,3], f32[1,6,2], initial_h=start, hidden_size=2); y, h
      because not zero or all_equal(zero, 0)

- define: Steps(name, x, w, r, b, states, rest)
  doc: The state after each step of a forward layer, as [steps, 1, batch, size]. Nothing else reads it.
  forms:
    - is: y = Op(name, x, w, r, b, none, *states, direction="forward", layout=0, **rest)
      where:
        - name in ["RNN", "GRU", "LSTM"] and uses(y) == 1

- define: LastState(name, x, w, r, b, states, rest)
  doc: That layer's state after its last step, as [1, batch, size].
  emit: |
    none, h = Op(name, x, w, r, b, none, *states, **rest)
    h

- rule: last-step
  doc: A forward layer gives the state after its last step without keeping those before.
  cases:
    - match: Gather(Permuted(Squeeze(Steps(name, x, w, r, b, states, rest), axes=[1]), p), -1, axis=k)
      where:
        - p[k] == 0 and p[:k] + p[k + 1:] == [1, 2]
      emit: Squeeze(LastState(name, x, w, r, b, states, rest), axes=[0])
    - match: Gather(Steps(name, x, w, r, b, states, rest), -1)
      emit: LastState(name, x, w, r, b, states, rest)
    - match: out = Squeeze(Slice(Steps(name, x, w, r, b, states, rest), starts=[-1], ends=[end], axes=[0], steps=[1]), axes=gone)
      where:
        - end >= 2147483647 and 0 in gone
      emit: Reshaped(LastState(name, x, w, r, b, states, rest), shape(out))
  fires:
    - Gather(Transpose(Squeeze(GRU(f32[S,B,3], f32[1,6,3], f32[1,6,2], hidden_size=2), axes=[1]), perm=[1,0,2]), -1, axis=1)
      => Squeeze(_, axes=[0])
    - Gather(Squeeze(LSTM(f32[S,B,3], f32[1,8,3], f32[1,8,2], f32[1,16], none, f32[1,B,2], hidden_size=2), axes=[1]), -1)
      => Squeeze(_, axes=[0])
    - Relu(Gather(GRU(f32[S,B,3], f32[1,6,3], f32[1,6,2], hidden_size=2), -1)) => y, h = GRU(*_, **_); Relu(h)
    - Squeeze(Slice(RNN(f32[S,B,3], f32[1,2,3], f32[1,2,2], hidden_size=2), [-1], [2147483647], [0]), axes=[0,1])
      => Squeeze(_, axes=[0])
  skips:
    - Squeeze(Slice(RNN(f32[S,B,3], f32[1,2,3], f32[1,2,2], hidden_size=2), [-1], [2147483647], [0]), axes=[1])
      because end >= 2147483647 and 0 in gone
    - y = RNN(f32[S,B,3], f32[1,2,3], f32[1,2,2], hidden_size=2); Gather(Squeeze(y, axes=[1]), -1), y
      because name in ["RNN", "GRU", "LSTM"] and uses(y) == 1
    - Gather(Squeeze(RNN(f32[3,3,3], f32[1,2,3], f32[1,2,2], hidden_size=2), axes=[1]), -1, axis=1)
      because p[k] == 0 and p[:k] + p[k + 1:] == [1, 2]
