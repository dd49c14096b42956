"""Models and rules for the tests of reports."""

import onnx

# Markup, quotes, a terminal's escape, Graphviz's escapes, and a character outside ASCII.
ODD_NAME = "</title></svg><script>alert(1)</script><img src=x onerror=alert(2)>\"'&lt;\x1b[31m\\Né"

RULES = """
- rule: drop-negations
  doc: Two <b>negations</b> cancel.
  match: Neg(Neg(x))
  emit: x
- rule: drop-relu
  doc: This is wrong.
  match: Relu(x)
  emit: x
"""


def rule_options(folder):
    (folder / "mine.yaml").write_text(RULES)
    return "--no-builtin-rules", "--rules", folder / "mine.yaml"


def chain(operators, name="v"):
    """The operators one after another. Node N is `name` + "#N", and its output `name` + "N"."""
    names = [f"{name}{number}" for number in range(len(operators) + 1)]
    nodes = [
        onnx.helper.make_node(op, [names[at]], [names[at + 1]], f"{name}#{at + 1}")
        for at, op in enumerate(operators)
    ]
    first, last = (
        onnx.helper.make_tensor_value_info(names[at], onnx.TensorProto.FLOAT, [name, 3])
        for at in (0, -1)
    )
    graph = onnx.helper.make_graph(nodes, "chain", [first], [last])
    return onnx.helper.make_model(
        graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )
