"""Matrix products, Einsum, attention and recurrent layers, beyond ONNX's own cases."""

import itertools

import numpy as np
import onnx
import pytest

from support.batch import Batch

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
OPERAND_SHAPES = [
    ((4,), (4,)),
    ((4,), (4, 5)),
    ((3, 4), (4,)),
    ((4,), (2, 3, 4, 5)),
    ((2, 3, 6, 4), (4,)),
    ((2, 3, 6, 4), (4, 5)),
    ((2, 3, 1, 4), (1, 4, 5)),
    ((6, 4), (2, 3, 4, 5)),
    ((2, 1, 6, 4), (1, 3, 4, 5)),
    ((2, 3, 6, 4), (2, 1, 4, 1)),
    ((2, 3, 6, 1), (3, 1, 5)),
    ((2, 70, 130), (130, 90)),
]
EMPTY_SHAPES = [((3, 0), (0, 5)), ((0, 4), (4, 5)), ((0, 3, 4), (1, 4, 5)), ((2, 3, 4), (4, 0))]
BYTES = list(itertools.product(["uint8", "int8"], repeat=2))


@pytest.fixture
def batch(regraft):
    return Batch(regraft, symbolic=True)


@pytest.mark.parametrize("opset", [7, 13])
def test_matmul_broadcasts_and_takes_vectors(batch, opset):
    for (a, b), dtype in itertools.product(OPERAND_SHAPES, ["float16", "float32", "float64"]):
        batch.add("MatMul", batch.normal(*a, dtype=dtype), batch.normal(*b, dtype=dtype))
    batch.compare(opset)


def test_integer_matmul_is_exact_and_wraps(batch):
    wanted, dtypes = [], ["int32", "uint32", "int64", "uint64"]
    for shapes, dtype in itertools.product(OPERAND_SHAPES + EMPTY_SHAPES, dtypes):
        a, b = (batch.integers(*shape, dtype=dtype) for shape in shapes)
        batch.add("MatMul", a, b)
        wanted.append(a @ b)
    batch.expect(13, wanted)


def test_empty_products(batch):
    for a, b in EMPTY_SHAPES:
        batch.add("MatMul", batch.normal(*a), batch.normal(*b))
    batch.add("Gemm", batch.normal(3, 0), batch.normal(0, 5), batch.normal(5), beta=2.0)
    batch.compare(13)


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_half_precision_sums_in_float32(batch, dtype):
    batch.add("MatMul", np.ones((1, 4096), dtype), np.ones((4096, 1), dtype))
    assert batch.results(13)[0].item() == 4096


def test_zero_times_infinity_is_nan(batch):
    zeros, infinities = np.zeros((1, 1), "float32"), np.full((1, 1), np.inf, "float32")
    batch.add("MatMul", zeros, infinities)
    batch.add("Gemm", infinities, infinities, alpha=0.0)
    batch.add("Conv", np.ones((1, 1, 1), "float32"), np.float32([[[np.inf, 1]]]), pads=[1, 0])
    assert all(np.isnan(result).all() for result in batch.results(13))


@pytest.mark.parametrize("opset", [7, 13])
def test_gemm(batch, opset):
    biases = [(), (1,), (5,), (3, 1), (1, 5), (3, 5)]
    for flip_a, flip_b, bias in itertools.product([0, 1], [0, 1], biases):
        a, b = batch.normal(3, 4), batch.normal(4, 5)
        factors = {"alpha": batch.pick(1.0, -0.5), "beta": batch.pick(1.0, 0.0, 3.0)}
        operands = (a.T if flip_a else a, b.T if flip_b else b, batch.normal(*bias))
        batch.add("Gemm", *operands, transA=flip_a, transB=flip_b, **factors)
    batch.compare(opset)


def stored(x, transposed, batch_transposed):
    """The operand that FusedMatMul's flags turn back into `x`."""
    x = x.swapaxes(-1, -2) if transposed and x.ndim > 1 else x
    return np.moveaxis(x, -2, 0) if batch_transposed else x


def test_fused_matmul(batch):
    equal_ranks = [((2, 6, 4), (2, 4, 5)), ((2, 6, 4), (1, 4, 5)), ((2, 3, 1, 4), (1, 1, 4, 5))]
    names = ["transA", "transB", "transBatchA", "transBatchB"]
    for a, b in OPERAND_SHAPES + equal_ranks:
        for flags in itertools.product([0, 1], repeat=4):
            if any(flags[2:]) and not len(a) == len(b) > 2:
                continue
            if flags[0] and len(b) == 1:  # onnxruntime gets this wrong
                continue
            operands = stored(batch.normal(*a), *flags[::2]), stored(batch.normal(*b), *flags[1::2])
            options = dict(zip(names, flags, strict=True), alpha=batch.pick(1.0, 0.125))
            batch.add("FusedMatMul", *operands, domain="com.microsoft", **options)
    batch.compare(17)


def test_fused_matmul_transposes_a_against_a_vector(batch):
    a, b = batch.normal(2, 4, 3), batch.normal(4)
    batch.add("FusedMatMul", a, b, transA=1, domain="com.microsoft")
    batch.expect(17, [a.swapaxes(1, 2) @ b])


def test_matmul_integer(batch):
    """NumPy judges, because onnxruntime saturates some of these sums."""
    zero_shapes = [((), ()), ((1,), (5,)), ((3,), ()), ((2, 3, 1), (2, 1, 5))]
    wanted = []
    for (a_type, b_type), (a_shape, b_shape) in itertools.product(BYTES, zero_shapes):
        a, b = batch.integers(2, 3, 900, dtype=a_type), batch.integers(2, 900, 5, dtype=b_type)
        a_zero = batch.integers(*a_shape, dtype=a_type)
        b_zero = batch.integers(*b_shape, dtype=b_type)
        batch.add("MatMulInteger", a, b, a_zero, b_zero)
        per_row = a_zero[:, None] if a_zero.ndim == 1 else a_zero
        wanted.append((a.astype("int32") - per_row) @ (b.astype("int32") - b_zero))
    for a_shape, b_shape in OPERAND_SHAPES + EMPTY_SHAPES:
        a, b = batch.integers(*a_shape, dtype="uint8"), batch.integers(*b_shape, dtype="int8")
        batch.add("MatMulInteger", a, b)
        wanted.append(a.astype("int32") @ b.astype("int32"))
    batch.expect(10, wanted)


@pytest.mark.parametrize("opset", [10, 21])
def test_qlinear_matmul_rounds_ties_to_even_and_saturates(batch, opset):
    wanted = []
    for (a_type, b_type), columns in itertools.product(BYTES, [(), (9,)]):
        a, b = batch.integers(2, 40, 2, dtype=a_type), batch.integers(2, 9, dtype=b_type)
        a_zero, y_zero = batch.integers(2, dtype=a_type)
        b_zero = batch.integers(*columns, dtype=b_type)
        b_scale = np.float32(2.0 ** batch.rng.integers(-2, 2, columns))
        batch.add(
            "QLinearMatMul", a, np.float32(0.5), a_zero, b, b_scale, b_zero, np.float32(8), y_zero
        )
        real = (a.astype(int) - a_zero) * 0.5 @ ((b.astype(int) - b_zero) * b_scale)
        info = np.iinfo(a_type)
        wanted.append(np.clip(np.rint(real / 8) + y_zero, info.min, info.max).astype(a_type))
    batch.expect(opset, wanted)


def random_einsum(batch):
    sizes = dict(zip("abcAB", batch.sizes(5, batch.pick(0, 1, 2, 2), 4), strict=True))
    hidden = batch.sizes(batch.pick(0, 0, 1, 2), 2, 3)
    terms, shapes = [], []
    for _ in range(batch.pick(1, 2, 2, 3)):
        letters = [batch.pick(*sizes) for _ in range(batch.pick(0, 1, 2, 3))]
        at = batch.pick(*range(len(letters) + 1))
        shape = [sizes[letter] for letter in letters]
        shapes.append(shape[:at] + [batch.pick(1, size) for size in hidden] + shape[at:])
        terms.append("".join(letters[:at] + ["..."] * bool(hidden) + letters[at:]))
    used = sorted(set("".join(terms)) - {"."})
    kept = list(batch.rng.permutation(used))[: batch.pick(0, 1, 2, 5)] + ["..."] * bool(hidden)
    return ", ".join(terms) + batch.pick("", " -> " + "".join(kept)), shapes


def test_einsum(batch):
    wanted = []
    for _ in range(300):
        equation, shapes = random_einsum(batch)
        dtype = batch.pick("float32", "float64", "int64")
        operands = [np.asarray(batch.rng.integers(-9, 9, shape), dtype) for shape in shapes]
        batch.add("Einsum", *operands, equation=equation or " ")
        wanted.append(np.einsum(equation, *operands))
    batch.expect(12, wanted)


def test_attention(batch):
    for _ in range(60):
        entries, shared, group, size, value_size = batch.sizes(5, 1, 3)
        heads, queries, keys = shared * group, batch.pick(1, 5, 300), batch.pick(1, 6)
        q, k = (
            batch.normal(entries, heads, queries, size),
            batch.normal(entries, shared, keys, size),
        )
        v, past = batch.normal(entries, shared, keys, value_size), batch.pick(0, 3)
        caches = [batch.normal(entries, shared, past, x.shape[3]) for x in (k, v) if past]
        options = {"is_causal": batch.pick(0, 1), "softcap": batch.pick(0.0, 1.5)}
        if past and queries == 1 < keys:  # onnxruntime lets a lone query see the later keys too
            options["is_causal"] = 0
        if batch.pick(True, False):
            q, k, v = (x.swapaxes(1, 2).reshape(entries, x.shape[2], -1) for x in (q, k, v))
            options |= {"q_num_heads": heads, "kv_num_heads": shared, "scale": 0.3}
        front = batch.pick((), (heads,), (entries, 1), (entries, heads))
        mask = batch.normal(*front, queries, past + keys)
        mask = batch.pick(None, mask, mask > -0.5)
        batch.add("Attention", q, k, v, mask, *caches, outputs=1 + len(caches), **options)
    batch.compare(23)


def test_a_large_finite_mask_absorbs_the_scores(batch):
    q, k, v = (batch.normal(1, 2, 3, 4) for _ in range(3))
    batch.add("Attention", q, k, v, np.full((3, 3), -1e9, "float32"))
    batch.expect(23, [v.mean(2, keepdims=True).repeat(3, 2)])


def test_rotary_embedding(batch):
    for interleaved, rotated, joined, indexed in itertools.product([0, 1], [0, 4], [0, 1], [0, 1]):
        x = batch.normal(2, 5, 24) if joined else batch.normal(2, 3, 5, 8)
        caches = [batch.normal(*(9,) if indexed else (2, 5), (rotated or 8) // 2) for _ in "cs"]
        positions = [batch.rng.integers(0, 9, (2, 5))] * indexed
        options = {"interleaved": interleaved, "rotary_embedding_dim": rotated, "num_heads": 3}
        batch.add("RotaryEmbedding", x, *caches, *positions, **options)
    batch.compare(23)


def recurrent_inputs(batch, op, ways):
    width = 4 * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    required = [batch.normal(5, 3, 2), batch.normal(ways, width, 2), batch.normal(ways, width, 4)]
    optional = [batch.normal(ways, 2 * width), np.int32([5, 2, 1]), batch.normal(ways, 3, 4)]
    optional += [batch.normal(ways, 3, 4), batch.normal(ways, 12)] * (op == "LSTM")
    return required + [batch.pick(None, x) for x in optional]


@pytest.mark.parametrize("opset", [7, 14])
@pytest.mark.parametrize(("op", "activations"), [("RNN", 1), ("GRU", 2), ("LSTM", 3)])
def test_recurrent_layers(batch, op, activations, opset):
    flag = {"GRU": "linear_before_reset", "LSTM": "input_forget"}.get(op)
    for direction in ["forward", "reverse", "bidirectional"] * 12:
        ways = 2 if direction == "bidirectional" else 1
        options = {"direction": direction, "hidden_size": 4, "clip": batch.pick(None, 0.7)}
        options |= {flag: batch.pick(0, 1)} if flag else {}
        if batch.pick(True, False):
            count = ways * activations
            names = ["HardSigmoid", "ScaledTanh"] + ["Softsign"] * (op != "RNN")
            options |= {
                "activations": [batch.pick(*names) for _ in range(count)],
                "activation_alpha": batch.rng.uniform(0.2, 1, count).tolist(),
                "activation_beta": batch.rng.uniform(0.2, 1, count).tolist(),
            }
        batch.add(op, *recurrent_inputs(batch, op, ways), outputs=2 + (op == "LSTM"), **options)
    batch.compare(opset)


def test_determinant(batch):
    for shape in [(1, 1), (3, 3), (2, 3, 6, 6), (0, 2, 2)]:
        batch.add("Det", batch.normal(*shape))
    batch.add("Det", np.float32([[0, 1, 2], [0, 3, 4], [0, 5, 6]]))
    batch.compare(11)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "cause"),
    [
        ("MatMul", [(2, 3), (4, 5)], {}, "the inner dimensions differ"),
        ("MatMul", [(), (4, 5)], {}, "scalar"),
        ("MatMul", [(2, 3, 4), (3, 4, 5)], {}, "do not broadcast"),
        ("Gemm", [(2, 3, 4), (4, 5)], {}, "rank 3"),
        ("Gemm", [(1, 4), (4, 5), (3, 5)], {}, "does not broadcast"),
        ("Einsum", [(2, 3)], {"equation": "ii"}, "diagonal"),
        ("Einsum", [(2, 3)], {"equation": "ijk"}, "does not describe input 0"),
        ("Einsum", [(2, 3)], {"equation": "ij->k"}, "valid output"),
        ("Attention", [(1, 3, 2, 4), (1, 2, 2, 4), (1, 2, 2, 4)], {}, "cannot share"),
        ("LSTM", [(5, 3, 2), (1, 16, 3), (1, 16, 4)], {}, "axis 2 of input 'W'"),
    ],
)
def test_an_invalid_node_is_refused_with_the_cause(regraft, op, shapes, attributes, cause):
    batch = Batch(regraft)
    batch.add(op, *(batch.normal(*shape) for shape in shapes), **attributes)
    assert cause in batch.run(23, status=2).stderr
