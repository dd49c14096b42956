"""Convolutions, pools, resampling and detection, beyond ONNX's own cases."""

import itertools

import numpy as np
import pytest

from support.batch import Batch
from support.judge import run_model


@pytest.fixture
def batch(regraft):
    return Batch(regraft, symbolic=True)


def random_window(batch, dilates=True):
    """The size of an image, and the attributes of a window that fits it."""
    rank = batch.pick(1, 2, 2, 3)
    kernel = batch.sizes(rank, 1, batch.pick(1, 3, 4))
    window = {"kernel_shape": kernel, "strides": batch.sizes(rank, 1, batch.pick(1, 3))}
    padding = batch.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if padding == "NOTSET":
        window["pads"] = [batch.pick(*range(taps)) for taps in kernel * 2]
    else:
        window["auto_pad"] = padding
    if padding.startswith("SAME"):  # onnxruntime neither dilates these nor stops padding at zero
        window["strides"] = np.minimum(window["strides"], kernel).tolist()
    elif dilates:
        window["dilations"] = batch.sizes(rank, 1, 2)
    return [2 * taps + batch.pick(0, 1, 2, 3) for taps in kernel], window


@pytest.mark.parametrize("opset", [7, 11, 22])
def test_conv(batch, opset):
    for _ in range(120):
        image, window = random_window(batch)
        entries, groups, inputs, outputs = batch.sizes(4, 1, batch.pick(2, 3))
        dtype = batch.pick("float32", "float32", "float16")
        x = batch.normal(entries, groups * inputs, *image, dtype=dtype)
        w = batch.normal(groups * outputs, inputs, *window["kernel_shape"], dtype=dtype)
        window["kernel_shape"] = batch.pick(None, window["kernel_shape"])
        bias = batch.pick(None, batch.normal(groups * outputs, dtype=dtype))
        batch.add("Conv", x, w, bias, group=groups, **window)
    batch.add("Conv", batch.normal(0, 2, 5, 5), batch.normal(3, 2, 3, 3))
    batch.compare(opset)


@pytest.mark.parametrize("opset", [7, 22])
def test_conv_transpose(batch, opset):
    for _ in range(120):
        image, window = random_window(batch)
        entries, groups, inputs, outputs = batch.sizes(4, 1, 3)
        x = batch.normal(entries, groups * inputs, *image)
        w = batch.normal(groups * inputs, outputs, *window["kernel_shape"])
        if "pads" in window:
            window["output_padding"] = [batch.pick(*range(step)) for step in window["strides"]]
            if batch.pick(True, False):
                spans = zip(image, window.pop("pads"), window["strides"], strict=False)
                window["output_shape"] = [(n - 1) * step + 1 + more for n, more, step in spans]
        bias = batch.pick(None, batch.normal(groups * outputs))
        batch.add("ConvTranspose", x, w, bias, group=groups, **window)
    batch.compare(opset)


def test_images_of_several_tiles(batch):
    x, window = batch.normal(2, 2, 211, 197), {"pads": [2, 1, 0, 3], "dilations": [1, 2]}
    batch.add("Conv", x, batch.normal(3, 2, 5, 5), **window)
    batch.add("Conv", x, batch.normal(2, 1, 7, 7), group=2, strides=[1, 2], **window)
    batch.add("ConvTranspose", x, batch.normal(2, 3, 3, 3), strides=[2, 1], **window)
    batch.add("MaxPool", x, kernel_shape=[4, 4], outputs=2, **window)
    batch.add("AveragePool", x, kernel_shape=[4, 4], **window)
    batch.compare(22)


def test_float64_conv_agrees_with_float32(regraft):
    narrow, wide = Batch(regraft), Batch(regraft)
    for op, groups in itertools.product(["Conv", "ConvTranspose"], [1, 4]):
        operands = narrow.normal(2, 4, 6, 7), narrow.normal(4, 4 // groups, 3, 2), narrow.normal(4)
        narrow.add(op, *operands, group=groups, strides=[1, 2])
        wide.add(op, *map(np.float64, operands), group=groups, strides=[1, 2])
    [wanted] = run_model(narrow.model(22), [{}])
    for got, want in zip(wide.results(22), wanted.values(), strict=True):
        np.testing.assert_allclose(got, np.float64(want), atol=1e-5, strict=True)


def test_quantized_convolutions(batch):
    for _ in range(40):
        image, window = random_window(batch)
        groups, inputs, outputs = batch.sizes(3, 1, 2)
        x = batch.integers(2, groups * inputs, *image, dtype="uint8")
        w = batch.integers(groups * outputs, inputs, *window["kernel_shape"], dtype="uint8")
        x_zero, w_zero, y_zero = batch.integers(3, dtype="uint8")
        batch.add("ConvInteger", x, w, x_zero, w_zero, group=groups, **window)

        w_scale = np.float32(2.0 ** batch.rng.integers(-2, 2, batch.pick((), len(w))))
        bias = np.int32(batch.sizes(len(w), -999, 999))
        operands = (x, np.float32(0.5), x_zero, w, w_scale, w_zero, np.float32(128), y_zero, bias)
        batch.add("QLinearConv", *operands, group=groups, **window)
    batch.compare(10)


@pytest.mark.parametrize("opset", [8, 12, 22])
def test_pools(batch, opset):
    def add(op, full_since, **options):
        image, window = random_window(batch, dilates=opset >= full_since)
        if opset >= full_since and not options.get("count_include_pad"):
            window["ceil_mode"] = batch.pick(0, 1)
        batch.add(op, batch.normal(2, 2, *image).round(1), **window, **options)

    for _ in range(50):
        add("MaxPool", 10, outputs=2, storage_order=batch.pick(0, 1))
        add("AveragePool", 19, count_include_pad=batch.pick(0, 1))
        add("LpPool", 18, p=batch.pick(1, 2, 3))
    for op, shape in itertools.product(["Max", "Average"], [(2, 3, 1), (1, 2, 30, 40)]):
        batch.add(f"Global{op}Pool", batch.normal(*shape))
    batch.compare(opset)


def test_max_pools_propagate_nan_from_any_position(batch):
    x = np.where(np.eye(3), np.nan, 1).astype("float32")[None]
    batch.add("MaxPool", x, kernel_shape=[3])
    batch.add("GlobalMaxPool", x)
    batch.expect(22, [np.full((1, 3, 1), np.nan, "float32")] * 2)


def test_max_unpool_and_col2im(batch):
    indices = batch.rng.permutation(2 * 3 * 5 * 5)[:36].reshape(2, 3, 2, 3)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [0, 1, 0, 0]}
    batch.add("MaxUnpool", batch.normal(2, 3, 2, 3), indices, **window)
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 2]}
    batch.add("Col2Im", batch.normal(2, 12, 18), [5, 6], [3, 2], **window)
    batch.compare(18)


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
def test_early_resizing(batch, op, opset):
    factors = [1, 1.5, 2, 3] + [0.5, 0.75] * (op == "Resize")
    for mode, *scales in itertools.product(["nearest", "linear"], factors, factors):
        x, scales = batch.normal(1, 2, 5, 6), np.float32([1, 1, *scales])
        if opset == 7:
            batch.add(op, x, mode=mode, scales=scales.tolist())
        else:
            batch.add(op, x, scales, mode=mode)
    batch.compare(opset)


@pytest.mark.parametrize("opset", [11, 19])
def test_resize(batch, opset):
    transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    transforms.append("tf_half_pixel_for_nn" if opset == 11 else "half_pixel_symmetric")
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    nothing = np.float32([]) if opset == 11 else None
    for _ in range(200):
        mode, x = batch.pick("nearest", "linear", "cubic"), batch.normal(2, 2, 8, 10)
        options = {
            "mode": mode,
            "coordinate_transformation_mode": batch.pick(*transforms),
            "nearest_mode": batch.pick(*roundings),
            "exclude_outside": batch.pick(0, mode == "cubic"),
        }
        if batch.pick(True, False):
            scales = [batch.pick(0.5, 0.7, 1.25, 2, 3) for _ in range(2)]
            batch.add("Resize", x, nothing, np.float32([1, 1, *scales]), **options)
        else:
            sizes = [2, 2, batch.pick(1, 3, 13, 16), batch.pick(1, 7, 20)]
            batch.add("Resize", x, nothing, nothing, sizes, **options)
    batch.compare(opset)


@pytest.mark.parametrize("opset", [16, 20])
def test_grid_sample(batch, opset):
    modes = ["nearest", *(("bi" if opset == 16 else "") + name for name in ["linear", "cubic"])]
    for mode, padding, corners in itertools.product(
        modes, ["zeros", "border", "reflection"], [0, 1]
    ):
        x, grid = batch.normal(2, 3, 4, 5), batch.normal(2, 6, 7, 2) * 1.5
        batch.add("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    batch.compare(opset)


def test_non_max_suppression(batch):
    for centered, most, least in itertools.product([0, 1], [0, 3, 99], [None, np.float32(0.2)]):
        boxes, scores = abs(batch.normal(2, 40, 4)), batch.normal(2, 3, 40).round(1)
        operands = boxes, scores, np.int64(most), np.float32(0.3), least
        batch.add("NonMaxSuppression", *operands, center_point_box=centered)
    batch.compare(11)


@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(batch, opset):
    for mode, ratio in itertools.product(["avg", "max"], [0, 1, 3]):
        starts = batch.rng.uniform(-4, 12, (6, 2))
        regions = np.float32(np.hstack([starts, starts + batch.rng.uniform(0.1, 12, (6, 2))]))
        options = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        operands = batch.normal(2, 2, 7, 9), regions, batch.sizes(6, 0, 1)
        batch.add("RoiAlign", *operands, mode=mode, sampling_ratio=ratio, **options)
    batch.compare(opset)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "status", "cause"),
    [
        ("Conv", [(1, 3, 5), (2, 2, 3)], {}, 2, "channels of the input and the weights"),
        ("Conv", [(1, 2, 2), (2, 2, 3)], {}, 2, "larger than the padded input"),
        ("Conv", [(1, 2, 5), (2, 2, 3)], {"strides": [0]}, 2, "strides has the entry 0"),
        ("Conv", [(1, 2, 5), (2, 2, 3)], {"pads": [1]}, 2, "pads has 1 entries, not 2"),
        ("Conv", [(1, 2, 5), (2, 2, 3)], {"auto_pad": "SAME"}, 2, "auto_pad is 'SAME'"),
        ("Conv", [(1, 2, 5), (3, 1, 3)], {"group": 2}, 2, "do not divide"),
        ("MaxPool", [(1, 1, 2)], {"kernel_shape": [1], "pads": [1, 0]}, 3, "nothing but padding"),
        (
            "AveragePool",
            [(1, 1, 3)],
            {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1},
            3,
            "disagree",
        ),
    ],
)
def test_what_has_no_one_value_is_refused(regraft, op, shapes, attributes, status, cause):
    batch = Batch(regraft)
    batch.add(op, *(batch.normal(*shape) for shape in shapes), **attributes)
    assert cause in batch.run(22, status=status).stderr
