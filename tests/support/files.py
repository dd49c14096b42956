"""For tests of reading and writing alone."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

NO_REWRITES = ("--rules", Path(__file__).with_name("never.yaml"), "--only", "never")


def copy(regraft, source, target, *options, **run_options):
    """Reads a model and writes it back."""
    return regraft("optimize", source, "-o", target, *NO_REWRITES, *options, **run_options)


def floats(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def model_of(nodes, inputs, outputs, initializers=(), **graph_fields):
    graph = helper.make_graph(nodes, "g", inputs, outputs, initializers, **graph_fields)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def weighted_model(seed=0, size=64):
    """y = x @ a @ b + bias, where the bias is too small to be stored externally."""
    rng = np.random.default_rng(seed)
    shapes = {"a": (size, size), "b": (size, size), "bias": (1,)}
    weights = [
        numpy_helper.from_array(rng.standard_normal(shape, np.float32), name)
        for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("MatMul", ["x", "a"], ["xa"]),
        helper.make_node("MatMul", ["xa", "b"], ["xab"]),
        helper.make_node("Add", ["xab", "bias"], ["y"]),
    ]
    return model_of(nodes, [floats("x", ["n", size])], [floats("y", ["n", size])], weights)


def point_at(tensor, **entries):
    """Makes a tensor external, with exactly these entries."""
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def nested_model(depth):
    """The bytes of `depth` If nodes inside each other, which Python's protobuf cannot build."""

    def field(number, payload):
        head, length = bytearray([number << 3 | 2]), len(payload)
        while length >= 0x80:
            head.append(length & 0x7F | 0x80)
            length >>= 7
        return bytes([*head, length]) + payload

    def part(message):
        return message.SerializeToString()

    def leaf(name):
        node = helper.make_node("Neg", ["x"], [name])
        return helper.make_graph([node], name, [], [floats(name, [1])])

    graph = part(leaf("leaf"))
    for level in range(depth):
        node = helper.make_node("If", ["c"], [f"y{level}"], else_branch=leaf(f"e{level}"))
        branch = field(1, b"then_branch") + field(6, graph) + b"\xa0\x01\x05"
        rest = helper.make_graph([], "g", [], [floats(f"y{level}", [1])])
        graph = field(1, part(node) + field(5, branch)) + part(rest)

    inputs = [floats("x", [1]), helper.make_tensor_value_info("c", TensorProto.BOOL, [])]
    graph += b"".join(field(11, part(value)) for value in inputs)
    return b"\x08\x0a" + field(7, graph) + field(8, part(helper.make_opsetid("", 21)))
