"""onnxruntime, with its own optimizations off, as the judge of what a model computes."""

import os
import tempfile
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort

TOLERANCE_BY_WIDTH = {2: 1e-2, 4: 1e-4, 8: 1e-10}
SYMBOL_SIZES = ((3, 5, 2), (1, 1, 1), (4, 2, 7), (2, 2, 2))


def open_session(model, optimizations=False):
    """`model` is a path or a ModelProto."""
    options = ort.SessionOptions()
    if not optimizations:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # the tests themselves run in parallel
    source = str(model) if isinstance(model, os.PathLike) else model.SerializeToString()
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def nodes_once_loaded(model):
    """How many nodes onnxruntime runs, after its own fusions."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.log_severity_level = 4
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/loaded.onnx"
        ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        return len(onnx.load(options.optimized_model_filepath).graph.node)


def run_model(model, feeds, optimizations=False):
    """For each feed, the outputs by name."""
    session = open_session(model, optimizations)
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, feed), strict=True)) for feed in feeds]


def assert_same_value(got, want, name=""):
    """Floats agree to their type's tolerance; types, shapes and all else agree exactly."""
    if isinstance(want, list):
        for index, (got_item, want_item) in enumerate(zip(got, want, strict=True)):
            assert_same_value(got_item, want_item, f"{name}[{index}]")
    elif isinstance(want, np.ndarray) and want.dtype.kind == "f":
        tolerance = TOLERANCE_BY_WIDTH[want.itemsize]
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=name, strict=True)
    else:
        np.testing.assert_array_equal(got, want, err_msg=name, strict=True)


def assert_same_outputs(before, after, feeds=None):
    """Two models compute the same on the feeds: by default, on random_feeds(before)."""
    feeds = random_feeds(before) if feeds is None else feeds
    assert feeds
    for wanted, gotten in zip(run_model(before, feeds), run_model(after, feeds), strict=True):
        assert list(gotten) == list(wanted)
        for name, want in wanted.items():
            assert_same_value(gotten[name], want, name)


def assert_same_interface(before, after):
    """Inputs and outputs keep their names, order, types and symbolic axes, and metadata stays."""

    def ports(model):
        weights = {t.name for t in model.graph.initializer} if before.ir_version < 4 else set()
        return [*(v for v in model.graph.input if v.name not in weights), *model.graph.output]

    assert [port.name for port in ports(after)] == [port.name for port in ports(before)]
    for old, new in zip(ports(before), ports(after), strict=True):
        old_type, new_type = old.type.tensor_type, new.type.tensor_type
        assert new_type.elem_type == old_type.elem_type, old.name
        if len(old_type.shape.dim) == len(new_type.shape.dim):  # or a stale rank was corrected
            for old_dim, new_dim in zip(old_type.shape.dim, new_type.shape.dim, strict=True):
                assert old_dim.dim_param in ("", new_dim.dim_param), old.name
    for field in ("ir_version", "doc_string", "model_version", "domain"):
        assert getattr(after, field) == getattr(before, field)
    assert all(entry in after.metadata_props for entry in before.metadata_props)


def random_feeds(model, fixed=None, shapes=None):
    """Seeded feeds at several sizes of the symbolic axes.

    `fixed` gives some inputs' contents, and `shapes` some inputs' shapes.
    The last feed leaves out the inputs that have a default.
    """
    defaults = {tensor.name for tensor in model.graph.initializer}
    feeds = []
    for turn in range(len(SYMBOL_SIZES)):
        use_defaults = model.ir_version < 4 or turn == len(SYMBOL_SIZES) - 1
        inputs = [v for v in model.graph.input if not (use_defaults and v.name in defaults)]
        feeds.append(_random_feed(inputs, turn, fixed or {}, shapes or {}))
    return feeds


def _random_feed(inputs, turn, fixed, shapes):
    rng, sizes, symbols, feed = np.random.default_rng(turn), SYMBOL_SIZES[turn], {}, {}

    def size_of(dim):
        if dim.HasField("dim_value"):
            return dim.dim_value
        return symbols.setdefault(dim.dim_param, sizes[len(symbols) % len(sizes)])

    for value in inputs:
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = shapes.get(value.name, [size_of(dim) for dim in tensor.shape.dim])
        if value.name in fixed:
            data = np.reshape(fixed[value.name], shape)
        elif dtype.kind == "b":
            data = np.full(shape, turn % 2)
        elif dtype.kind in "iu":
            data = rng.integers(0, 3, shape)
        else:
            data = rng.standard_normal(shape)
        feed[value.name] = np.array(data, dtype=dtype)
    return feed


def all_nodes(graph):
    """The nodes of a graph and of its subgraphs."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_nodes(attribute.g)


def count_operators(model):
    return Counter(node.op_type for node in all_nodes(model.graph))
