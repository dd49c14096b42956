# For backends that would otherwise add up a half-precision product in half precision.

- rule: widen-product
  doc: A product of f16 or bf16 operands is computed in f32, and rounded once.
  phase: lower
  match: y = Op(name, *operands, **rest)
  where:
    - name in ["MatMul", "Gemm", "Einsum", "ms.FusedMatMul", "ms.FusedGemm"]
    - dtype(y) in [f16, bf16]
  emit: Cast(Op(name, *[x and Cast(x, to=f32) for x in operands], **rest), to=dtype(y))
  fires:
    - MatMul(f16[N,3,4], const(f16[4,5])) => Cast(MatMul(Cast(_, to=f32), Cast(_, to=f32)), to=f16)
    - Gemm(bf16[3,4], bf16[5,4], bf16[5], alpha=2, transB=1) => Cast(Gemm(_, _, Cast(_, to=f32), alpha=2, transB=1), to=bf16)
    - ms.FusedMatMul(f16[2,4,3], f16[4,5], transA=1) => Cast(ms.FusedMatMul(_, _, transA=1), to=f16) on onnx
    - Einsum(f16[2,3,4], f16[3,4], equation="abc,bc") => Cast(Einsum(_, _, equation="abc,bc"), to=f16)
  skips:
    - MatMul(f32[3,4], f32[4,5]) because dtype(y) in [f16, bf16]
    - f16[3] * f16[3] because name in ["MatMul", "Gemm", "Einsum", "ms.FusedMatMul", "ms.FusedGemm"]

- rule: narrow-products-in-attention
  doc: A fused attention hides its products, so none is made in half precision and one that is there is reported.
  phase: lower
  warn: its products are out of reach; the primitive-math pack spells them out
  match: |
    y, *_ = Op(name, *_, **_)
    y
  where:
    - is_attention(name)
    - dtype(y) in [f16, bf16]
  fires:
    - q = f16[1,2,3,4]; Attention(q, q, q) => Attention(_, _, _) on 23
  skips:
    - q = f32[1,2,3,4]; Attention(q, q, q) because dtype(y) in [f16, bf16] on 23
    - Relu(f16[3]) because is_attention(name)
