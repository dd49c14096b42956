# onnxruntime's operators that do an activation, a bias or a scale together with the step before it.

- rule: quick-gelu
  doc: QuickGelu is x * sigmoid(alpha * x), which is SiLU if alpha is 1.
  phase: recognize
  match: x * Sigmoid(MaybeScaled(x, alpha))
  emit: ms.QuickGelu(x, alpha=alpha)
  fires:
    - x = f32[2,8]; x * Sigmoid(x) => ms.QuickGelu(_, alpha=1)
    - x = f32[2,8]; Sigmoid(1.702 * x) * x => ms.QuickGelu(_)
  skips:
    - f32[2,8] * Sigmoid(f32[2,8]) because x
    - x = f32[2,8]; x * Sigmoid(x) because target on onnx/21

- rule: bias-gelu
  doc: onnxruntime's GELU operators add a bias to each row themselves.
  phase: finish
  cases:
    - match: Gelu(x + bias) | ms.Gelu(x + bias)
      where:
        - shape(bias) == shape(x)[-1:]
      emit: ms.BiasGelu(x, bias)
    - match: Gelu(x + bias, approximate="tanh") | ms.FastGelu(x + bias)
      where:
        - shape(bias) == shape(x)[-1:]
      emit: ms.FastGelu(x, bias)
  fires:
    - Gelu(f32[8] + f32[B,S,8]) => ms.BiasGelu(_, _) on onnxruntime-compact/21
    - ms.FastGelu(f32[B,8] + f32[8]) => ms.FastGelu(_, _)
  skips:
    - ms.Gelu(f32[2,N] + f32[M]) because shape(bias) == shape(x)[-1:] on onnxruntime-compact/17
    - Gelu(f32[2,N] + f32[M], approximate="tanh") because shape(bias) == shape(x)[-1:]

- define: Activated(x, name, parameters)
  doc: x through an activation that onnxruntime knows by this name.
  forms:
    - is: Op(name, x)
      where:
        - name in ["Relu", "Sigmoid", "Tanh", "HardSwish"]
        - parameters = []
    - is: LeakyRelu(x, alpha=alpha)
      where:
        - name, parameters = "LeakyRelu", [alpha]
    - is: HardSigmoid(x, alpha=alpha, beta=beta)
      where:
        - name, parameters = "HardSigmoid", [alpha, beta]
    - is: Clip(x, min=low, max=high)
      where:
        - name, parameters = "Clip", [low + 0, high + 0]

# FusedConv can add a skip connection too, but onnxruntime then keeps it out of its blocked layout.
- rule: fused-conv
  doc: FusedConv applies an activation to its result.
  phase: finish
  match: |
    y = Conv(x, w, b, **rest)
    Activated(y, name, parameters)
  where:
    - uses(y) == 1
    - producer(w) != "DequantizeLinear" # runtimes make that Conv one on integers
  emit: ms.FusedConv(x, w, b, activation=name, activation_params=parameters or none, **rest)
  fires:
    - Relu(Conv(f32[N,2,5,5], f32[3,2,3,3], strides=[2,1])) => ms.FusedConv(_, _, activation="Relu", strides=[2,1])
    - LeakyRelu(Conv(f32[N,2,5], f32[3,2,3], f32[3]), alpha=0.25)
      => ms.FusedConv(_, _, _, activation="LeakyRelu", activation_params=[0.25])
    - HardSigmoid(Conv(f32[N,2,5], f32[3,2,3])) => ms.FusedConv(_, _, activation="HardSigmoid", **_)
    - Clip(Conv(f32[N,2,5], f32[3,2,3]), 0, 6) => ms.FusedConv(_, _, activation="Clip", activation_params=[0, 6])
    - HardSwish(Conv(f32[N,2,5,5], f32[3,2,3,3])) => ms.FusedConv(_, _, activation="HardSwish") on onnxruntime@1.30
  skips:
    - y = Conv(f32[1,2,5], f32[3,2,3]); Relu(y), y because uses(y) == 1
    - Relu(Conv(f32[1,2,5], DequantizeLinear(i8[3,2,3], 0.5))) because producer(w) != "DequantizeLinear"
    - Abs(Conv(f32[1,2,5], f32[3,2,3])) because name in ["Relu", "Sigmoid", "Tanh", "HardSwish"]
    - HardSwish(Conv(f32[1,2,5], f32[3,2,3])) because target on onnxruntime@1.29

- rule: fused-gemm
  doc: FusedGemm applies an activation to its result.
  phase: finish
  match: Activated(Gemm(a, b, c, **rest), name, parameters)
  where:
    - name not in ["Clip", "HardSwish"]
    - producer(b) != "DequantizeLinear"
  emit: |
    first, second, *_ = [*parameters, none, none]
    ms.FusedGemm(a, b, c, activation=name, activation_alpha=first, activation_beta=second, **rest)
  fires:
    - Tanh(Gemm(f32[N,4], f32[5,4], f32[5], transB=1)) => ms.FusedGemm(_, _, _, activation="Tanh", transB=1)
    - HardSigmoid(Gemm(f32[N,4], f32[4,5]), alpha=0.25, beta=0.75)
      => ms.FusedGemm(_, _, activation="HardSigmoid", activation_alpha=0.25, activation_beta=0.75)
  skips:
    - y = Gemm(f32[3,4], f32[4,5]); Relu(y), y because cost
    - Clip(Gemm(f32[3,4], f32[4,5]), 0, 6) because name not in ["Clip", "HardSwish"]
    - Relu(Gemm(f32[3,4], DequantizeLinear(i8[4,5], 0.5))) because producer(b) != "DequantizeLinear"

- define: are_per_column(parameters, w)
  doc: Each is absent, one number, or a number for each column of the matrix w.
  value: all(rank(c) == 0 or shape(c) == shape(w)[1:] for c in parameters if c)

- rule: integer-matmul-to-float
  doc: MatMulIntegerToFloat scales a dynamically quantized product back to floats, and adds its bias.
  phase: finish
  cases:
    - match: |
        scale = a_scale * b_scale
        Cast(MatMulInteger(a, b, a_zero, b_zero), to=f32) * scale
      where:
        - dtype(a) == u8 and rank(b) == 2
        - all(rank(c) == 0 for c in [a_scale, a_zero] if c)
        - are_per_column([b_scale, b_zero], b)
      emit: ms.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero)
    - match: |
        y = ms.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero)
        y + bias
      where:
        - shape(bias) == shape(y)[-1:]
      emit: ms.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero, bias)
  fires:
    - Cast(MatMulInteger(u8[B,S,4], i8[4,3], u8[], i8[]), to=f32) * (f32[3] * f32[]) + f32[3]
      => ms.MatMulIntegerToFloat(_, _, _, _, _, _, _)
  skips:
    - Cast(MatMulInteger(i8[2,4], u8[4,3]), to=f32) * (f32[] * f32[]) because dtype(a) == u8 and rank(b) == 2
    - Cast(MatMulInteger(u8[2,4], i8[4,3], u8[2]), to=f32) * (f32[] * f32[])
      because all(rank(c) == 0 for c in [a_scale, a_zero] if c)
    - Cast(MatMulInteger(u8[3,4], i8[4,3]), to=f32) * (f32[] * f32[N]) because are_per_column([b_scale, b_zero], b)
    - ms.MatMulIntegerToFloat(u8[3,4], i8[4,3], f32[], f32[]) + f32[N] because shape(bias) == shape(y)[-1:]

- rule: dynamic-quantize-matmul
  doc: DynamicQuantizeMatMul also quantizes the first operand of such a product.
  phase: finish
  cases:
    - match: |
        a, a_scale, a_zero = DynamicQuantizeLinear(x)
        ms.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero, bias)
      where:
        - all(uses(v) == 1 for v in [a, a_scale, a_zero]) # or x would be quantized twice
      emit: ms.DynamicQuantizeMatMul(x, b, b_scale, b_zero, bias)
    - match: |
        y = ms.DynamicQuantizeMatMul(x, b, b_scale, b_zero)
        y + bias
      where:
        - shape(bias) == shape(y)[-1:]
      emit: ms.DynamicQuantizeMatMul(x, b, b_scale, b_zero, bias)
  fires:
    - a, k, z = DynamicQuantizeLinear(f32[B,S,4]); ms.MatMulIntegerToFloat(a, i8[4,3], k, f32[3], z, i8[], f32[3])
      => ms.DynamicQuantizeMatMul(_, _, _, _, _)
    - f32[3] + ms.DynamicQuantizeMatMul(f32[B,4], i8[4,3], f32[]) => ms.DynamicQuantizeMatMul(_, _, _, none, _)
  skips:
    - a, k, z = DynamicQuantizeLinear(f32[2,4]); ms.MatMulIntegerToFloat(a, i8[4,3], k, f32[], z), k
      because all(uses(v) == 1 for v in [a, a_scale, a_zero])
    - a, k, z = DynamicQuantizeLinear(f32[2,4]); ms.MatMulIntegerToFloat(a, i8[4,3], k, f32[]) because a_zero
    - ms.DynamicQuantizeMatMul(f32[3,4], i8[4,3], f32[]) + f32[N] because shape(bias) == shape(y)[-1:]
