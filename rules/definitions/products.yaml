# Matrix products and convolutions, and their weights.

- define: layout(x, trans, batch)
  doc: The permutation that FusedMatMul's two flags apply to operand x. A vector ignores them.
  value: |
    moved = move(axes(x), 0, -2) if batch else axes(x)
    swap_last(moved) if trans and rank(x) > 1 else moved

- define: Product(a, b, alpha, pa, pb)
  doc: alpha times the matrix product of Permuted(a, pa) and Permuted(b, pb).
  forms:
    - is: MatMul(a, b)
      where:
        - alpha, pa, pb = 1, layout(a, 0, 0), layout(b, 0, 0)
    - is: Gemm(a, b, alpha=alpha, beta=_, transA=ta, transB=tb)
      where:
        - ta, tb in bits(2)
        - pa, pb = layout(a, ta, 0), layout(b, tb, 0)
    - is: ms.FusedMatMul(a, b, alpha=alpha, transA=ta, transB=tb, transBatchA=ba, transBatchB=bb)
      where:
        - ta, tb, ba, bb in bits(4)
        - pa, pb = layout(a, ta, ba), layout(b, tb, bb)
      emit-if:
        - ta == 0 or rank(b) >= 2 # onnxruntime computes transA against a vector wrongly
        - ba + bb == 0 or rank(a) == rank(b) >= 3

- define: FlaggedProduct(a, b, alpha, pa, pb, c, beta)
  doc: A Gemm or FusedMatMul that gives Product(a, b, alpha, pa, pb) plus beta times c, if it has a c.
  forms:
    - is: |
        Gemm(a, b, c, alpha=alpha, beta=beta, transA=ta, transB=tb)
        | ms.FusedMatMul(a, b, alpha=alpha, transA=ta, transB=tb, transBatchA=ba, transBatchB=bb)
      where:
        - pa, pb = layout(a, ta, ba), layout(b, tb, bb)

- define: PlainProduct(a, b, alpha, pa, pb)
  doc: Product(a, b, alpha, pa, pb), spelled with MatMul, Transpose and Mul.
  emit: TimesNumber(MatMul(Permuted(a, pa), Permuted(b, pb)), alpha)

- define: Projected(x, w, b)
  doc: x times a constant matrix, plus perhaps a constant for each column.
  forms:
    - is: MatMul(x, w) | MatMul(x, w) + b
      where:
        - is_const(w, b)
        - rank(w) == 2 and (b == none or shape(b) == shape(w)[1:])

- define: Projection(x, w, b)
  doc: Builds what Projected matches.
  emit: MatMul(x, w) + b if b else MatMul(x, w)

- define: ScaledColumns(w, c, power, transposed)
  doc: Times(w, c, power), where c has a factor for each column of a product with w.
  emit: Times(w, Reshape(c, shape=[-1, 1] if transposed else [-1]), power)

- define: PerChannel(c, x)
  doc: c, which varies along the channels of x, as a vector with an entry for each.
  emit: Expand(Reshape(c, shape=[-1]), shape=[shape(x)[1]])

- define: ScaledFilters(w, k, axis, group)
  doc: w times the vector k, which has a factor for each channel along that axis of w.
  emit: |
    filters = Reshape(w, shape=[group, shape(w)[0] // group, shape(w)[1], -1])
    factors = Reshape(k, shape=[group, -1, 1, 1] if axis == 0 else [group, 1, -1, 1])
    Reshape(filters * factors, shape=shape(w))

- define: Prescaled(x, k)
  doc: Scaled(x, k), where a product may take the factor.
  forms:
    - is: Scaled(x, k)
      where:
        - not is_half_of_gelu(x, k)
