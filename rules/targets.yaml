# What onnxruntime runs, release by release: opsets, and operators with their element types.
#
# The standard allows more than runtimes implement. So even the `onnx` target lists only what
# onnxruntime's CPU provider runs, and counts in its releases. An entry holds for every release since
# 1.20, and `releases` says what later ones add. tests/rules/test_targets.py holds this against the runtime.

- target: onnx
  doc: Standard operators only.
  since: 1.20
  up-to-opset: 21
  # Where onnxruntime can see that a skip connection joins two equal shapes of rank 3, it fuses the sum
  # and the normalization after it into a kernel that is slower on the CPU.
  renamed-addend: { rank: 3, beside: [LayerNormalization, ReduceMean] }
  operators:
    Abs: &numbers [f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]
    Acos: &floats [f16, f32]
    Acosh: *floats
    Add: &wide [f16, f32, f64, i32, i64]
    AffineGrid: &reals [f16, f32, f64]
    And: [bool]
    ArgMax: [f16, f32, f64, i8, i32, i64, u8]
    ArgMin: [f16, f32, f64, i8, i32, i64, u8]
    Asin: *floats
    Asinh: *floats
    Atan: *floats
    Atanh: *floats
    Attention:
      types: *floats
      if: softcap == 0 or attn_mask == none # before 1.27, the mask is added first and capped too
    AveragePool: *floats
    BatchNormalization: *reals
    Bernoulli: { types: *floats, up-to-opset: 21 }
    BitCast: [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]
    BitShift: [i8, i16, i32, i64, u8, u32, u64]
    BitwiseAnd: &integers [i8, i16, i32, i64, u8, u16, u32, u64]
    BitwiseNot: *integers
    BitwiseOr: *integers
    BitwiseXor: *integers
    BlackmanWindow: [i32, i64]
    Cast: &all [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool, string]
    CastLike: *all
    CausalConvWithState: *floats
    Ceil: *reals
    Celu: [f16, bf16, f32, f64]
    CenterCropPad: *floats
    Clip: [f16, f32, i8, i32, i64, u8, u32, u64]
    Col2Im: *floats
    Compress: *all
    Concat: *all
    ConcatFromSequence: &all-but-bf16 [f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool, string]
    Constant: *all
    ConstantOfShape: [i64]
    Conv: *floats
    ConvInteger: [u8]
    ConvTranspose: *floats
    Cos: *floats
    Cosh: *floats
    CumProd: [f16, f32, f64, i32, i64, u32, u64]
    CumSum: *wide
    DFT: *reals
    DepthToSpace: *reals
    DequantizeLinear: { types: [f16, f32, i8, i16, i32, u8, u16], up-to-opset: 27 }
    Det: *floats
    Div: *wide
    Dropout: *reals
    DynamicQuantizeLinear: [f32]
    Einsum: [f16, bf16, f32, f64, i32, i64]
    Elu: *floats
    Equal: [f16, f32, f64, i32, i64, bool, string]
    Erf: *floats
    Exp: *reals
    Expand: *all-but-bf16
    EyeLike: [f16, f32, f64, i32, i64, u64]
    Flatten: *all
    Floor: *reals
    GRU: *reals
    Gather: *all
    GatherElements: *all
    GatherND: *all
    Gelu: *floats
    Gemm: *reals
    GlobalAveragePool: *floats
    GlobalLpPool: { types: *floats, up-to-opset: 21 }
    GlobalMaxPool: *floats
    Greater: *wide
    GreaterOrEqual: *wide
    GridSample: *floats
    GroupNormalization: *floats
    HammingWindow: [i32, i64]
    HannWindow: [i32, i64]
    HardSigmoid: *floats
    HardSwish: *floats
    Hardmax: *floats
    Identity: *all
    If: [bool]
    InstanceNormalization: *floats
    IsInf: [f16, bf16, f32, f64]
    IsNaN: *reals
    LRN: *floats
    LSTM: *reals
    LayerNormalization: *reals
    LeakyRelu: *floats
    Less: *wide
    LessOrEqual: *wide
    LinearAttention: *floats
    Log: *reals
    LogSoftmax: *reals
    Loop: *all
    LpNormalization: { types: *reals, up-to-opset: 21 }
    LpPool: *floats
    MatMul:
      types: &products [f16, f32, f64, i32, i64, u32, u64]
      # Before 1.26, loading fuses a Transpose into the product, and then finds no kernel for f64.
      if: dtype(A) != f64 or "Transpose" not in [producer(A), producer(B)]
    MatMulInteger: [i8, u8]
    Max: [f16, f32, i32, i64, u32, u64]
    MaxPool: [f16, f32, i8, u8]
    MaxRoiPool: { types: *floats, up-to-opset: 21 }
    MaxUnpool: *floats
    Mean: *floats
    MeanVarianceNormalization: *floats
    MelWeightMatrix: [i32, i64]
    Min: [f16, f32, i32, i64, u32, u64]
    Mish: *floats
    Mod: *numbers
    Mul: *wide
    Multinomial: { types: *floats, up-to-opset: 21 }
    Neg: [f16, f32, f64, i8, i32, i64]
    NegativeLogLikelihoodLoss: *floats
    NonMaxSuppression: [i64]
    NonZero: [f16, f32, i32, i64, u8, bool]
    Not: [bool]
    OneHot: [f16, bf16, f32, i32, i64, string]
    Optional: { types: *all, up-to-opset: 27 }
    OptionalGetElement: { types: *all, up-to-opset: 27 }
    OptionalHasElement: { types: *all, up-to-opset: 27 }
    Or: [bool]
    PRelu: *floats
    Pad: [f16, f32, f64, i8, i32, i64, u8, u32, u64, bool]
    Pow: *wide
    QLinearConv: [i8, u8]
    QLinearMatMul: [i8, u8]
    QuantizeLinear: { types: [i8, i16, u8, u16], up-to-opset: 22 }
    RMSNormalization: *reals
    RNN: *floats
    RandomNormal: { types: *reals, up-to-opset: 21 }
    RandomNormalLike: { types: *all, up-to-opset: 21 }
    RandomUniform: { types: *reals, up-to-opset: 21 }
    RandomUniformLike: { types: *all, up-to-opset: 21 }
    Range: [f16, f32, f64, i16, i32, i64]
    Reciprocal: *reals
    ReduceL1: *wide
    ReduceL2: *wide
    ReduceLogSum: *wide
    ReduceLogSumExp: *wide
    ReduceMax: [f16, f32, f64, i8, i32, i64, u8, bool]
    ReduceMean: *wide
    ReduceMin: [f16, f32, f64, i8, i32, i64, u8, bool]
    ReduceProd: *wide
    ReduceSum: *wide
    ReduceSumSquare: *wide
    RegexFullMatch: [string]
    Relu: [f16, f32, f64, i8, i32]
    Reshape: *all
    Resize: [f16, f32, i8, i32, u8]
    ReverseSequence: *all
    RoiAlign: { types: *reals, up-to-opset: 21 }
    RotaryEmbedding: *floats
    Round: *reals
    STFT: *reals
    Scan: *all
    Scatter: *all-but-bf16
    ScatterElements: *all
    ScatterND: *all
    Selu: *floats
    SequenceAt: *all-but-bf16
    SequenceConstruct: *all-but-bf16
    SequenceEmpty: *all-but-bf16
    SequenceErase: *all-but-bf16
    SequenceInsert: *all-but-bf16
    SequenceLength: *all-but-bf16
    SequenceMap: *floats
    Shape: *all
    Shrink: *numbers
    Sigmoid: *reals
    Sign: [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]
    Sin: *reals
    Sinh: *floats
    Size: *all-but-bf16
    Slice: *all
    Softmax: *reals
    SoftmaxCrossEntropyLoss: *floats
    Softplus: *floats
    Softsign: *floats
    SpaceToDepth: *reals
    Split: *all
    SplitToSequence: [f16, f32, f64, i32, i64, string]
    Sqrt: *reals
    Squeeze: *all
    StringConcat: [string]
    StringNormalizer: [string]
    StringSplit: [string]
    Sub: *wide
    Sum: *reals
    SwiGLU: *floats
    Swish: { types: *floats, up-to-opset: 24 }
    Tan: *floats
    Tanh: *reals
    TfIdfVectorizer: [i32, i64, string]
    ThresholdedRelu: *floats
    Tile: *all-but-bf16
    TopK: *wide
    Transpose: *all
    Trilu: [f16, f32, f64, i64, bool]
    Unique: [f16, bf16, f32, f64, i8, i64, string]
    Unsqueeze: *all
    Upsample: [f16, f32, i8, i32, u8]
    Where: [f16, f32, f64, i32, i64, u8, string]
    Xor: [bool]
  releases:
    1.21:
      up-to-opset: 22
      operators:
        Add: *numbers
        Div: *numbers
        Equal: *all-but-bf16
        Greater: *numbers
        GreaterOrEqual: *numbers
        Less: *numbers
        LessOrEqual: *numbers
        Mul: *numbers
        Neg: [f16, f32, f64, i8, i16, i32, i64]
        Sub: *numbers
    1.23:
      up-to-opset: 23
      operators:
        SplitToSequence: [f16, f32, f64, i32, i64, bool, string]
    1.24:
      up-to-opset: 25
      operators:
        ConvInteger: [i8, u8]
        Max: [f16, f32, i8, i32, i64, u8, u32, u64]
        Min: [f16, f32, i8, i32, i64, u8, u32, u64]
        QuantizeLinear: { types: [i8, i16, u8, u16], up-to-opset: 27 }
    1.25:
      up-to-opset: 26
      operators:
        DeformConv: *reals
        LpNormalization: *reals
        TensorScatter: [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool]
    1.26:
      operators:
        MatMul: *products
        TopK: [f16, f32, f64, i8, i16, i32, i64, u8]
    1.27:
      operators:
        Attention: *floats
    1.28:
      operators:
        SpaceToDepth: [f16, f32, f64, i8, u8]
    1.29:
      operators:
        Cos: *reals
        Trilu: [f16, f32, f64, i32, i64, bool]
    1.30:
      operators:
        LayerNormalization: [f16, bf16, f32, f64]
    1.31:
      operators:
        Where: [f16, f32, f64, i8, i32, i64, u8, u32, string]
    1.32:
      up-to-opset: 28
      operators:
        BitShift: *integers

- target: onnxruntime
  doc: Also the com.microsoft operators of onnxruntime's CPU provider.
  extends: onnx
  operators:
    # With a soft cap it runs, but slower than its parts. It refuses an empty batch or sequence, so on
    # merged heads, which onnxruntime's own operators take too, it is only for sizes that cannot be empty.
    Attention:
      types: *floats
      if: softcap == 0 and (rank(Q) == 4 or prod(shape(Q) + shape(K)) > 0)
    # In f16 it runs, so a converted model may keep it, but slower than with its projections outside.
    ms.Attention:
      types: *floats
      if: |
        dtype(weights) != f16 and (
          attention_bias == none or shape(attention_bias)[0] == 1 or shape(attention_bias)[1] == num_heads)
    ms.DynamicQuantizeMatMul: [f32]
    ms.FastGelu: *floats
    ms.FusedConv: { types: *floats, if: activation != "HardSwish" }
    ms.FusedGemm: *floats
    ms.FusedMatMul: *floats
    ms.Gelu: *floats
    ms.MatMulIntegerToFloat: [f32]
    ms.MatMulNBits: *floats
    ms.MultiHeadAttention: &biased-by-head
      types: *floats
      # Before 1.21.1, it and ms.Attention read a bias of [batch, 1, queries, keys] at the wrong place, without an error.
      if: &bias-is-read-right |
        attention_bias == none or shape(attention_bias)[0] == 1 or shape(attention_bias)[1] == num_heads
    ms.QuickGelu: *floats
    ms.RotaryEmbedding: *floats
  releases:
    1.21.1:
      operators:
        ms.Attention: { types: *floats, if: dtype(weights) != f16 }
        ms.MultiHeadAttention: *floats
    1.30:
      operators:
        ms.GroupQueryAttention: *floats # it has no `causal` attribute before, and is always causal
        ms.FusedConv: *floats

- target: onnxruntime-compact
  doc: Also those that save nodes, but that the CPU provider runs slower than their parts.
  extends: onnxruntime
  operators:
    ms.Attention: *biased-by-head
    ms.BiasGelu: *floats
    ms.EmbedLayerNormalization: *floats
    ms.SkipLayerNormalization: *floats
    ms.SkipSimplifiedLayerNormalization: *floats
  releases:
    1.21.1:
      operators:
        ms.Attention: *floats
    1.27:
      operators:
        Attention: { types: *floats, if: rank(Q) == 4 or prod(shape(Q) + shape(K)) > 0 }

- target: onnxruntime-cuda
  doc: Also the com.microsoft operators of onnxruntime's CUDA provider.
  extends: onnx
  operators:
    ms.Attention: &cuda-biased-by-head
      types: &cuda-floats [f16, bf16, f32]
      if: *bias-is-read-right
    ms.BiasGelu: &cuda-reals [f16, bf16, f32, f64]
    ms.FastGelu: *cuda-reals
    ms.FusedMatMul: *cuda-reals
    ms.Gelu: *cuda-reals
    ms.MultiHeadAttention: *cuda-biased-by-head
    ms.QuickGelu: *cuda-reals
    ms.RotaryEmbedding: *cuda-floats
    ms.SkipLayerNormalization: *cuda-floats
    ms.SkipSimplifiedLayerNormalization: *cuda-floats
  releases:
    1.21.1:
      operators:
        ms.Attention: *cuda-floats
        ms.MultiHeadAttention: *cuda-floats
