# What rules may emit: operators, each with the element types that it may work on.
#
# The standard allows more types than runtimes implement. The `onnx` target lists those that
# onnxruntime's CPU provider runs in every version of the operator that allows them.

- target: onnx
  doc: Standard operators only.
  operators:
    Abs: &numbers [f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]
    Acos: &floats [f16, f32]
    Acosh: *floats
    Add: *numbers
    AffineGrid: &reals [f16, f32, f64]
    And: [bool]
    ArgMax: [f16, f32, f64, i8, i32, i64, u8]
    ArgMin: [f16, f32, f64, i8, i32, i64, u8]
    Asin: *floats
    Asinh: *floats
    Atan: *floats
    Atanh: *floats
    Attention: *floats
    AveragePool: *floats
    BatchNormalization: *reals
    Bernoulli: *floats
    BitCast: [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64]
    BitShift: &integers [i8, i16, i32, i64, u8, u16, u32, u64]
    BitwiseAnd: *integers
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
    ConvInteger: [i8, u8]
    ConvTranspose: *floats
    Cos: *reals
    Cosh: *floats
    CumProd: [f16, f32, f64, i32, i64, u32, u64]
    CumSum: &wide [f16, f32, f64, i32, i64]
    DFT: *reals
    DeformConv: *reals
    DepthToSpace: *reals
    DequantizeLinear: [f16, f32, i8, i16, i32, u8, u16]
    Det: *floats
    Div: *numbers
    Dropout: *reals
    DynamicQuantizeLinear: [f32]
    Einsum: [f16, bf16, f32, f64, i32, i64]
    Elu: *floats
    Equal: *all-but-bf16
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
    GlobalLpPool: *floats
    GlobalMaxPool: *floats
    Greater: *numbers
    GreaterOrEqual: *numbers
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
    LayerNormalization: [f16, bf16, f32, f64]
    LeakyRelu: *floats
    Less: *numbers
    LessOrEqual: *numbers
    LinearAttention: *floats
    Log: *reals
    LogSoftmax: *reals
    Loop: *all
    LpNormalization: *reals
    LpPool: *floats
    MatMul: [f16, f32, f64, i32, i64, u32, u64]
    MatMulInteger: [i8, u8]
    Max: [f16, f32, i8, i32, i64, u8, u32, u64]
    MaxPool: [f16, f32, i8, u8]
    MaxRoiPool: *floats
    MaxUnpool: *floats
    Mean: *floats
    MeanVarianceNormalization: *floats
    MelWeightMatrix: [i32, i64]
    Min: [f16, f32, i8, i32, i64, u8, u32, u64]
    Mish: *floats
    Mod: *numbers
    Mul: *numbers
    Multinomial: *floats
    Neg: [f16, f32, f64, i8, i16, i32, i64]
    NegativeLogLikelihoodLoss: *floats
    NonMaxSuppression: [i64]
    NonZero: [f16, f32, i32, i64, u8, bool]
    Not: [bool]
    OneHot: [f16, bf16, f32, i32, i64, string]
    Optional: *all
    OptionalGetElement: *all
    OptionalHasElement: *all
    Or: [bool]
    PRelu: *floats
    Pad: [f16, f32, f64, i8, i32, i64, u8, u32, u64, bool]
    Pow: *wide
    QLinearConv: [i8, u8]
    QLinearMatMul: [i8, u8]
    QuantizeLinear: [i8, i16, u8, u16]
    RMSNormalization: *reals
    RNN: *floats
    RandomNormal: *reals
    RandomNormalLike: *all
    RandomUniform: *reals
    RandomUniformLike: *all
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
    RoiAlign: *reals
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
    SpaceToDepth: [f16, f32, f64, i8, u8]
    Split: *all
    SplitToSequence: [f16, f32, f64, i32, i64, bool, string]
    Sqrt: *reals
    Squeeze: *all
    StringConcat: [string]
    StringNormalizer: [string]
    StringSplit: [string]
    Sub: *numbers
    Sum: *reals
    SwiGLU: *floats
    Swish: *floats
    Tan: *floats
    Tanh: *reals
    TensorScatter: [f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool]
    TfIdfVectorizer: [i32, i64, string]
    ThresholdedRelu: *floats
    Tile: *all-but-bf16
    TopK: [f16, f32, f64, i8, i16, i32, i64, u8]
    Transpose: *all
    Trilu: [f16, f32, f64, i32, i64, bool]
    Unique: [f16, bf16, f32, f64, i8, i64, string]
    Unsqueeze: *all
    Upsample: [f16, f32, i8, i32, u8]
    Where: [f16, f32, f64, i8, i32, i64, u8, u32, string]
    Xor: [bool]

- target: onnxruntime
  doc: Also the com.microsoft operators of onnxruntime's CPU provider.
  extends: onnx
  operators:
    ms.Attention: *floats
    ms.DynamicQuantizeMatMul: [f32]
    ms.FastGelu: *floats
    ms.FusedConv: *floats
    ms.FusedGemm: *floats
    ms.FusedMatMul: *floats
    ms.Gelu: *floats
    ms.GroupQueryAttention: *floats
    ms.MatMulIntegerToFloat: [f32]
    ms.MultiHeadAttention: *floats
    ms.QuickGelu: *floats
    ms.RotaryEmbedding: *floats

- target: onnxruntime-compact
  doc: Also those that save nodes, but that the CPU provider runs slower than their parts.
  extends: onnxruntime
  operators:
    ms.BiasGelu: *floats
    ms.SkipLayerNormalization: *floats
    ms.SkipSimplifiedLayerNormalization: *floats

- target: onnxruntime-cuda
  doc: Also the com.microsoft operators of onnxruntime's CUDA provider.
  extends: onnx
  operators:
    ms.Attention: &cuda-floats [f16, bf16, f32]
    ms.BiasGelu: &cuda-reals [f16, bf16, f32, f64]
    ms.FastGelu: *cuda-reals
    ms.FusedMatMul: *cuda-reals
    ms.Gelu: *cuda-reals
    ms.MultiHeadAttention: *cuda-floats
    ms.QuickGelu: *cuda-reals
    ms.RotaryEmbedding: *cuda-floats
    ms.SkipLayerNormalization: *cuda-floats
    ms.SkipSimplifiedLayerNormalization: *cuda-floats
