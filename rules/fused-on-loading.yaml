# Patterns that onnxruntime fuses when it loads a model, but only in exactly these spellings. Saving
# a node or two inside one would cost more than it gains. Where regraft has a fused operator of its
# own to offer, a rule of phase `recognize` still takes the pattern.

- define: uncast(x)
  doc: x, or what it is a Cast of.
  value: operands(x)[0] if producer(x) == "Cast" else x

- define: is_over_deviation(x)
  doc: x is divided by the root of a mean plus an epsilon, as in PyTorch's normalizations.
  value: |
    top, root = operands(uncast(x))
    spread = operands(root)[0]
    steps = [producer(v) for v in [uncast(x), root, spread, operands(spread)[0]]]
    steps == ["Div", "Sqrt", "Add", "ReduceMean"] and not is_const(top)

- rule: keep-normalization
  doc: A normalization is fused only with its scale and its bias, even if those are ones and zeros.
  keep: onnxruntime fuses this normalization on loading
  match: x * _ + _ | x * _
  where:
    - is_over_deviation(x)
  fires:
    - x = f32[N,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(Pow(d, 2), axes=[1]) + 1e-5) * 1 + 0 => _ + 0
    - x = f32[N,4]; Cast(x / Sqrt(ReduceMean(Pow(x, 2), axes=[1]) + 1e-5), to=f16) * 1 => _ * 1
  skips:
    - f32[N,4] / Sqrt(f32[4] + 1e-5) * 1 because is_over_deviation(x)

- define: is_dequantized(x)
  doc: x comes from a DequantizeLinear, perhaps through a Transpose.
  value: producer(operands(x)[0] if producer(x) == "Transpose" else x) == "DequantizeLinear"

- rule: keep-quantized-product
  doc: A product is run on integers only while it is a plain MatMul of dequantized operands.
  keep: onnxruntime runs this product on integers
  match: MatMul(_, w)
  where:
    - is_dequantized(w)
  fires:
    - MatMul(f32[2,4], Transpose(DequantizeLinear(const(i8[3,4]), const(f32[], 0.5)))) => MatMul(_, _)
  skips:
    - MatMul(f32[2,4], Transpose(f32[3,4])) because is_dequantized(w)

- define: PaddingBias(mask)
  doc: What BERT adds to the scores of the keys that its mask hides.
  forms:
    - is: |
        wide = Unsqueeze(Unsqueeze(mask, axes=[1]), axes=[2])
        (1 - (wide | Cast(wide, to=_))) * _

- define: Head(x)
  doc: x projected, with a bias, and split into heads.
  forms:
    - is: Transpose(Reshape(MatMul(x, _) + _, shape=[0, 0, _, _]), perm=_)

- rule: keep-bert-attention
  doc: BERT's attention is fused only with its mask widened in two steps, and with every bias.
  keep: onnxruntime fuses this attention on loading
  cases:
    - match: Softmax(Add(_ / _, PaddingBias(_)), axis=_)
    - match: |
        p = Softmax(Add(MatMul(Head(x), Head(x)) / _, PaddingBias(_)), axis=_)
        MatMul(Reshape(Transpose(MatMul(p, Head(x)), perm=_), _), _) + _
  fires:
    - wide = Unsqueeze(Unsqueeze(i64[B,S], axes=[1]), axes=[2]);
      Softmax(f32[B,2,S,S] / 8 + (1 - Cast(wide, to=f32)) * -10000) => Softmax(_)
  skips:
    - Softmax(f32[B,2,S,S] / 8 + (1 - f32[B,1,1,S]) * -10000) because (wide | Cast(wide, to=_))

- define: PickedSize(x, axis)
  doc: One size of x, as tracing gathers it from the shape.
  forms:
    - is: Gather(Shape(x), axis)

- define: SlicedSize(x)
  doc: One size of x, as tracing slices it from the shape.
  forms:
    - is: Squeeze(Slice(Shape(x), **_), axes=_)

- define: Listed(size)
  doc: A size as a list of one.
  forms:
    - is: Unsqueeze(size, axes=_)

- rule: keep-position-embedding
  doc: BERT's embeddings are fused only if the positions are counted and broadcast as tracing does it.
  keep: onnxruntime fuses this embedding on loading
  match: |
    sizes = Concat(Listed(PickedSize(ids, 0)), Listed(length), axis=0); length = PickedSize(ids, 1)
    flat = Reshape(sizes, _)
    positions = Expand(Listed(Range(0, length | Cast(length, to=_), 1)), sizes | Where(Equal(flat, _), _, flat))
    Gather(_, ids) + Gather(_, positions)
  fires:
    - ids = i64[B,3]; n = Gather(Shape(ids), 1);
      sizes = Concat(Unsqueeze(Gather(Shape(ids), 0), axes=[0]), Unsqueeze(n, axes=[0]), axis=0);
      Gather(f32[9,4], ids) + Gather(f32[3,4], Expand(Unsqueeze(Range(0, n, 1), axes=[0]), sizes)) => _ + _

- define: FlatGemm(x)
  doc: GPT-2's linear layer, which flattens x for a Gemm and restores its leading axes.
  forms:
    - is: |
        rows = Reshape(x, Concat(_, Listed(SlicedSize(x)), axis=0))
        Reshape(Gemm(rows, _, _), Concat(Listed(PickedSize(x, 0)), Listed(PickedSize(x, 1)), _, axis=0))

- define: CausalScores(s)
  doc: GPT-2's scores, masked by a corner of a constant triangle.
  forms:
    - is: |
        keys = SlicedSize(s)
        rows = Slice(_, Listed(keys - SlicedSize(s)), Listed(keys), **_)
        corner = Slice(rows, _, Listed(keys), **_)
        Where(corner | Cast(corner, to=_), s, _)

- define: AfterStackedCache(x)
  doc: x, perhaps after one half of a stacked cache.
  forms:
    - is: x | Concat(Gather(_, _) | Transpose(Gather(_, _), perm=_), x, axis=_)

- rule: keep-gpt2-attention
  doc: GPT-2's attention is fused only with all the shape arithmetic that tracing gave it.
  keep: onnxruntime fuses this attention on loading
  match: |
    q, k, v = Split(FlatGemm(_), **_)
    keys = AfterStackedCache(Transpose(Reshape(k, _), perm=_))
    s = CausalScores(MatMul(Transpose(Reshape(q, _), perm=_), keys) / _)
    y = MatMul(Softmax(s | s + PaddingBias(_), axis=_), AfterStackedCache(Transpose(Reshape(v, _), perm=_)))
    FlatGemm(Reshape(Transpose(y, perm=_), _))
  fires:
    - x = f32[B,S,4]; b, s = [Unsqueeze(Gather(Shape(x), i), axes=[0]) for i in [0, 1]];
      rows = Reshape(x, Concat([-1], Unsqueeze(Squeeze(Slice(Shape(x), [2], [3]), axes=[0]), axes=[0]), axis=0));
      q, k, v = Split(Reshape(Gemm(rows, f32[4,12], f32[12]), Concat(b, s, [12], axis=0)), axis=2, split=[4,4,4]);
      q, k, v = [Transpose(Reshape(t, [0,0,2,2]), perm=p) for t, p in [[q, [0,2,1,3]], [k, [0,2,3,1]], [v, [0,2,1,3]]]];
      w = MatMul(q, k) / 2; m, n = [Squeeze(Slice(Shape(w), [i], [i + 1]), axes=[0]) for i in [2, 3]];
      end = Unsqueeze(n, axes=[0]); lower = Slice(bool[1,1,32,32], Unsqueeze(n - m, axes=[0]), end, [2]);
      p = Softmax(Where(Slice(lower, [0], end, [3]), w, -10000));
      y = Reshape(Transpose(MatMul(p, v), perm=[0,2,1,3]), [0,0,4]);
      b, s = [Unsqueeze(Gather(Shape(y), i), axes=[0]) for i in [0, 1]];
      rows = Reshape(y, Concat([-1], Unsqueeze(Squeeze(Slice(Shape(y), [2], [3]), axes=[0]), axes=[0]), axis=0));
      Reshape(Gemm(rows, f32[4,4], f32[4]), Concat(b, s, [4], axis=0)) => Reshape(Gemm(*_), _)
