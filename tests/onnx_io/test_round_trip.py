"""A model that nothing rewrites is written back as it was read."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from support import COMMAND, ROOT
from support.files import copy, floats, model_of, nested_model, weighted_model
from support.judge import assert_same_outputs

UNKNOWN_FIELDS = b"\xb8\x3e\x07" + b"\xc2\x3e\x03a\x00b"  # a varint, 999, and bytes, 1000


def written_back(regraft, data):
    source, target = regraft.folder / "in.onnx", regraft.folder / "out.onnx"
    source.write_bytes(data)
    copy(regraft, source, target)
    written = target.read_bytes()
    source.unlink()  # replacing a file makes some file systems wait for the disk
    target.unlink()
    return written


def assert_survives(regraft, model):
    data = model.SerializeToString()
    assert onnx.load_from_string(written_back(regraft, data)) == onnx.load_from_string(data)


def holding(*tensors):
    node = helper.make_node("Use", [tensor.name for tensor in tensors], ["y"], domain="mine")
    model = model_of([node], [], [floats("y", None)], tensors)
    model.opset_import.add(domain="mine", version=1)
    return model


def all_messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from all_messages(item)


def rich_model():
    """Has something of every part of the format."""
    model = onnx.parser.parse_model("""
        <ir_version: 11, opset_import: ["ai.onnx" : 21, "mine" : 1], producer_name: "p",
         metadata_props: ["key" : "value"]>
        g (float[N,3] x, float[3] w, bool c, seq(float[2]) s, map(int64, float[]) m,
           optional(seq(int8[?])) o, sparse_tensor(float[4]) t) => (float[N,3] y, float[N,3] x)
        <float[3] w = {1,2,3}, float[1] k = {2}, float[N,3] b, float[N,3] a, float[1] k>
        {
          a = mine.Scale <factor = 2.0> (x)
          b, , unused = mine.Odd <s = "", ss = ["a", ""], i = 0, fs = [-0.0]> (a, , w, s, m, o, t)
          y = If (c) <
            then_branch = yes () => (float[N,3] p) { p = Mul (b, k) },
            else_branch = no () => (float[N,3] q) <float[N,3] b> { q = Neg (b) }>
        }
        <domain: "mine", opset_import: ["" : 21]>
        Scale <factor, shift : float = 1.0> (v) => (r) <float f> {
          f = Constant <value_float : float = @factor> ()
          r = Mul (v, f)
        }""")
    graph, odd = model.graph, model.graph.node[1]
    graph.node[2].domain = "ai.onnx"
    graph.node[2].name = ""
    graph.input[0].type.denotation = "IMAGE"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.value_info.extend(
        [floats("stale", [1]), graph.input[0], graph.output[0], graph.value_info[0]]
    )

    values = helper.make_tensor("sparse", TensorProto.FLOAT, [1], [5])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [2])
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    odd.input.append("sparse")
    odd.attribute.extend(
        helper.make_attribute(name, value)
        for name, value in {
            "sparse": graph.sparse_initializer[0],
            "tensors": [values, numpy_helper.from_array(np.ones(2))],
            "type": graph.input[3].type,
            "graphs": [helper.make_graph([], "empty", [floats("v", [1])], [floats("v", [1])])],
            "bytes": b"\x00\xff",
        }.items()
    )
    odd.attribute.add(name="zero_left_out", type=AttributeProto.INT)
    odd.attribute.add(name="type_left_out", i=3)
    odd.attribute.add(name="empty", type=AttributeProto.INTS)
    odd.device_configurations.add(configuration_id="two").sharding_spec.add(tensor_name="a")
    model.configuration.add(name="two", num_devices=2)
    graph.quantization_annotation.add(tensor_name="a").quant_parameter_tensor_names.add(
        key="SCALE_TENSOR", value="k"
    )
    training = model.training_info.add()
    step = helper.make_node("Neg", ["w"], ["new_w"])
    training.algorithm.CopyFrom(helper.make_graph([step], "step", [], [floats("new_w", [3])]))
    training.update_binding.add(key="w", value="new_w")
    return model


def test_node_cases(regraft, node_cases):
    assert len(node_cases) > 1500
    changed = []
    # The sanitized command starts slowly, so it takes a sample.
    for case in node_cases[:: 20 if "sanitize" in COMMAND.parent.name else 1]:
        data = case.model_path.read_bytes()
        if written_back(regraft, data) != data:
            changed.append(case.name)
    assert not changed


def test_every_part_of_the_format(regraft):
    assert_survives(regraft, rich_model())


def test_unknown_fields_in_every_message(regraft):
    model = rich_model()
    for message in list(all_messages(model)):
        message.MergeFromString(UNKNOWN_FIELDS)
    assert model.SerializeToString().count(UNKNOWN_FIELDS) > 100
    assert_survives(regraft, model)


@pytest.mark.parametrize("text", ["", "für\nalle", "cut\0here"])
def test_doc_strings_and_metadata_everywhere(regraft, text):
    model = rich_model()
    for message in list(all_messages(model)):
        if hasattr(message, "doc_string"):
            message.doc_string = text
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="note", value=text)
    assert_survives(regraft, model)


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 400)])
def test_every_element_type_raw_and_typed(regraft, shape):
    tensors = [helper.make_tensor("text", TensorProto.STRING, [2], [b"a\0b", b""])]
    for name, code in TensorProto.DataType.items():
        if code not in (TensorProto.UNDEFINED, TensorProto.STRING):
            array = np.ones(shape).astype(helper.tensor_dtype_to_np_dtype(code))
            tensors.append(numpy_helper.from_array(array, f"raw_{name}"))
            tensors.append(helper.make_tensor(f"typed_{name}", code, shape, array.flatten()))
    assert_survives(regraft, holding(*tensors))


def test_the_future(regraft):
    model = holding(
        TensorProto(name="raw", data_type=99, dims=[7], raw_data=b"abc"),
        TensorProto(name="typed", data_type=100, dims=[7], int32_data=[1, 2]),
    )
    model.ir_version = 99
    model.graph.output[0].type.tensor_type.elem_type = 99
    assert_survives(regraft, model)


@pytest.mark.parametrize("shape", [["", "?", "*", "-1", "None", "unk", -1, None, 0], [1] * 40])
def test_odd_declared_shapes(regraft, shape):
    node = helper.make_node("Relu", ["x"], ["y"])
    assert_survives(regraft, model_of([node], [floats("x", shape)], [floats("y", shape)]))


def test_float_data_in_several_parts(regraft):
    whole = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3], float_data=[1, 2, 3])
    model = holding(whole)
    one_part = b"\x22\x0c" + np.float32([1, 2, 3]).tobytes() + b"\x42\x01w\x62\x03abc"
    parts = b"\x22\x08" + np.float32([1, 2]).tobytes() + b"\x25" + np.float32(3).tobytes()
    model.graph.initializer[0].doc_string = "abc"
    assert one_part in model.SerializeToString()
    data = model.SerializeToString().replace(one_part, parts + b"\x42\x01w\x62\x02ab")
    assert onnx.load_from_string(written_back(regraft, data)) == onnx.load_from_string(data)


def test_unsorted_nodes_are_sorted(regraft):
    model = weighted_model()
    model.graph.node.reverse()
    result = onnx.load_from_string(written_back(regraft, model.SerializeToString()))
    assert result == weighted_model()


def test_nesting_up_to_the_limit(regraft):
    assert written_back(regraft, nested_model(32)).count(b"then_branch") == 32


def test_a_subgraph_input_may_shadow_an_outer_value(regraft):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18]>
        g (float[3] x) => (float[3] y) <int64 n = {2}, float[3] w = {1,1,1}> {
          s = Add (x, w)
          y = Loop (n, , s) <body = step (int64 i, bool c, float[3] w) => (bool d, float[3] v) {
            d = Identity (c)
            v = Mul (w, x)
          }>
        }""")
    assert_same_outputs(model, regraft.optimize(model))


@pytest.mark.release_only
def test_text_cases(regraft):
    paths = sorted((ROOT / "tests/rules/cases").glob("*.onnxtxt"))
    assert paths
    for path in paths:
        data = onnx.parser.parse_model(path.read_text()).SerializeToString()
        assert written_back(regraft, data) == data, path.stem
