"""Operators of published quantized models, and STFT, with onnxruntime as the judge."""

import itertools

import numpy as np
import pytest
from ml_dtypes import int4, uint4

from support.batch import Batch

MS = {"domain": "com.microsoft"}


@pytest.fixture
def batch(regraft):
    return Batch(regraft, symbolic=True)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_matmul_nbits(batch, dtype):
    for bits, k, rows, zeros in itertools.product([2, 4, 8], [16, 40], [(), (2, 3)], range(3)):
        blocks = -(-k // 16)
        a = batch.normal(*rows, k, dtype=dtype)
        b = batch.integers(5, blocks, 2 * bits, dtype="uint8")
        scales = batch.normal(5, blocks, dtype=dtype) / 2**bits
        points = [
            None,
            batch.integers(5, -(-blocks * bits // 8), dtype="uint8"),
            batch.normal(5, blocks, dtype=dtype) if bits == 4 else None,
        ]
        bias = batch.pick(None, batch.normal(5, dtype=dtype))
        options = {"K": k, "N": 5, "bits": bits, "block_size": 16, **MS}
        batch.add("MatMulNBits", a, b, scales, points[zeros], None, bias, **options)
    batch.compare(17)


def test_matmul_nbits_with_reordered_rows(batch):
    groups = batch.rng.permutation(np.arange(32, dtype="int32") // 16)
    operands = batch.normal(3, 32), batch.integers(4, 2, 8, dtype="uint8"), batch.normal(4, 2)
    batch.add("MatMulNBits", *operands, None, groups, K=32, N=4, block_size=16, **MS)
    batch.compare(17)


@pytest.mark.parametrize(
    ("shapes", "message"), [([(3, 32), (4, 1, 8), (4, 2)], "do not fit"), ([(3, 16)] * 3, "differ")]
)
def test_matmul_nbits_refuses_operands_that_do_not_fit(regraft, shapes, message):
    batch, (a, b, scales) = Batch(regraft), shapes
    operands = batch.normal(*a), batch.integers(*b, dtype="uint8"), batch.normal(*scales)
    batch.add("MatMulNBits", *operands, K=32, N=4, block_size=16, **MS)
    assert message in batch.run(17, status=2).stderr


def test_gather_block_quantized(regraft):
    batch, indices = Batch(regraft), np.int64([[0, -1, 3], [4, 2, 9]])
    for bits, has_zeros in itertools.product([2, 4, 8], [0, 1]):
        table = batch.integers(5, 6 * bits, dtype="uint8")
        zeros = batch.integers(5, -(-3 * bits // 8), dtype="uint8") if has_zeros else None
        options = {"bits": bits, "block_size": 16, **MS}
        batch.add("GatherBlockQuantized", table, indices, batch.normal(5, 3), zeros, **options)
    for dtype, has_zeros, axis in itertools.product([int4, uint4], [0, 1], [0, 1]):
        table = batch.rng.integers(0, 8, (5, 5, 40)).astype(dtype)
        zeros = batch.rng.integers(0, 8, (5, 5, 3)).astype(dtype) if has_zeros else None
        options = {"gather_axis": axis, "quantize_axis": 2, "block_size": 16, **MS}
        batch.add("GatherBlockQuantized", table, indices, batch.normal(5, 5, 3), zeros, **options)
    batch.compare(21)


def test_dynamic_quantize_lstm(batch):
    directions = ["forward", "reverse", "bidirectional"]
    for direction, columns, dtype in itertools.product(directions, [(), (12,)], ["int8", "uint8"]):
        ways = 2 if direction == "bidirectional" else 1
        # onnxruntime's sums of pairs can saturate.
        w, r = (batch.integers(ways, depth, 12, dtype=dtype) // 2 for depth in (5, 3))
        bias = batch.pick(None, batch.normal(ways, 24))
        states = batch.pick([None] * 2, [batch.normal(ways, 2, 3), batch.normal(ways, 2, 3)])
        zeros = np.full((ways, *columns), 60 if dtype == "uint8" else 0, dtype)
        scales = [abs(batch.normal(ways, *columns)) / 100 for _ in "wr"]
        operands = batch.normal(4, 2, 5), w, r, bias, None, *states, None
        operands += (scales[0], zeros, scales[1], zeros)
        options = {"direction": direction, "hidden_size": 3, "outputs": 3, **MS}
        batch.add("DynamicQuantizeLSTM", *operands, **options)
    batch.compare(17)


def test_onnxruntimes_own_quantizers(batch):
    for dtype, (shape, axis) in itertools.product(["uint8", "int16"], [((), None), ((4,), 2)]):
        scale, zero = abs(batch.normal(*shape)) / 50, batch.integers(*shape, dtype=dtype)
        codes = batch.integers(2, 3, 4, dtype=dtype)
        batch.add("QuantizeLinear", batch.normal(2, 3, 4), scale, zero, axis=axis, **MS)
        batch.add("DequantizeLinear", codes, scale, zero, axis=axis, **MS)
    batch.compare(17)


def test_stft(batch):
    for tail, length, step, given in itertools.product([(), (1,)], [8, 6], [1, 5], range(3)):
        window = batch.normal(length) if given else None
        size = np.int64(length) if given < 2 else None
        signal = batch.normal(2, 19, *tail)
        batch.add("STFT", signal, np.int64(step), window, size, onesided=batch.pick(0, 1))
    batch.compare(17)


def test_stft_of_a_complex_signal(batch):
    signal, window = batch.normal(2, 11, 2), batch.normal(4)
    batch.add("STFT", signal, np.int64(3), window, onesided=0)
    frames = np.lib.stride_tricks.sliding_window_view(signal @ [1, 1j], 4, axis=1)[:, ::3]
    bins = np.fft.fft(frames * window)
    batch.expect(17, [np.stack([bins.real, bins.imag], -1).astype("float32")])
