"""An operator that is not ONNX's own may find its subgraph's inputs and outputs by name."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from support.judge import run_model

HEADER = '<ir_version: 10, opset_import: ["" : 18, "mine" : 1, "local" : 1]>\n'

# Apply calls its body on its inputs.
CASES = {
    "an input hides an input": """
        g (float[2] x) => (float[2] y) {
            t = Identity(x)
            y = mine.Apply <body = b (float[2] x) => (float[2] r) { r = Neg(x) }> (t)
        }""",
    "an input hides an inner value": """
        g (float[2] x) => (float[2] y) {
            t = Exp(x)
            u = Identity(t)
            y = mine.Apply <body = b (float[2] t) => (float[2] r) { r = Sub(t, u) }> (x)
        }""",
    "a hidden input comes to be read": """
        g (float[2] x) => (float[2] y) {
            t = Identity(x)
            e = Exp(x)
            y = mine.Apply <body = b (float[2] x) => (float[2] r) { r = Sub(x, t) }> (e)
        }""",
    "a hidden output comes to be read": """
        g (float[2] x) => (float[2] y, float[2] z) {
            t = Exp(x)
            y = mine.Apply <body = b (float[2] z) => (float[2] r) { r = Sub(z, t) }> (x)
            z = Identity(t)
        }""",
    "an output has the name of the operator's own": """
        g (float[2] x) => (float[2] y) {
            t = mine.Apply <body = b (float[2] a) => (float[2] y) {
                n = Neg(a)
                y = Identity(n)
            }> (x)
            y = Identity(t)
        }""",
    "an output has the name of a later value": """
        g (float[2] x) => (float[2] y) {
            t = Identity(x)
            u = mine.Apply <body = b (float[2] a) => (float[2] r) { r = Neg(a) }> (t)
            r = Exp(u)
            y = Abs(r)
        }""",
    "an output has the name of one that comes to be defined earlier": """
        g (float[2] x) => (float[2] y, float[2] r) {
            t = Exp(x)
            y = mine.Apply <body = b (float[2] a) => (float[2] r) { r = Sub(a, t) }> (x)
            r = Identity(t)
        }""",
    "an output is folded": """
        g (float[2] x) => (float[2] y) <float[2] k = {1, 2}> {
            u = mine.Apply <body = b (float[2] x) => (float[2] y) { y = Neg(k) }> (x)
            y = Add(u, x)
        }""",
    "two bodies hide one input": """
        g (float[2] x) => (float[2] y) {
            t = Identity(x)
            u = mine.Apply <body = b (float[2] x) => (float[2] r) { r = Neg(x) }> (x)
            y = mine.Apply <body = c (float[2] x) => (float[2] r) { r = Sub(x, t) }> (u)
        }""",
    "nested": """
        g (float[2] x) => (float[2] y) {
            t = Identity(x)
            e = Exp(x)
            y = mine.Apply <body = b (float[2] x) => (float[2] r) {
                u = Identity(x)
                n = Neg(x)
                r = mine.Apply <body = c (float[2] x) => (float[2] r) {
                    s = Mul(x, t)
                    r = Sub(s, u)
                }> (n)
            }> (e)
        }""",
    "in a branch that is inlined": """
        g (float[2] x) => (float[2] y) <bool yes = {1}> {
            t = Identity(x)
            y = If <then_branch = a () => (float[2] p) {
                e = Exp(x)
                p = mine.Apply <body = b (float[2] x) => (float[2] y) { y = Sub(x, t) }> (e)
            }, else_branch = c () => (float[2] q) { q = Neg(x) }> (yes)
        }""",
    "in a function": """
        g (float[2] x) => (float[2] y) {
            r = Exp(x)
            y = local.F(r, x)
        }
        <domain: "local", opset_import: ["" : 18, "mine" : 1]>
        F (a, k) => (z) {
            z = mine.Apply <body = b (float[2] x) => (float[2] r) { r = Sub(x, k) }> (a)
        }""",
    "in a function, with the name of the caller's input": """
        g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["" : 18, "mine" : 1]>
        F (a) => (z) {
            z = mine.Apply <body = b (float[2] p) => (float[2] x) { x = Sub(p, a) }> (a)
        }""",
}


def ports(nodes):
    """The names of the inputs and outputs of each Apply's body."""
    for node in nodes:
        for graph in (attribute.g for attribute in node.attribute):
            if node.op_type == "Apply":
                yield [v.name for v in graph.input], [v.name for v in graph.output]
            yield from ports(graph.node)


def all_ports(model):
    return [found for part in (model.graph, *model.functions) for found in ports(part.node)]


def evaluate(model, graph, scope):
    """Goes by names alone, as a runtime does."""
    tensors = getattr(graph, "initializer", ())
    scope = scope | {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    for node in graph.node:
        given = [scope[name] for name in node.input]
        graphs = {attribute.name: attribute.g for attribute in node.attribute}
        if node.op_type == "Apply":
            bound = {graphs["body"].input[0].name: given[0]}
            results = evaluate(model, graphs["body"], scope | bound)
        elif node.op_type == "If":
            results = evaluate(model, graphs["then_branch" if given[0] else "else_branch"], scope)
        elif node.domain == "local":
            callee = model.functions[0]
            results = evaluate(model, callee, dict(zip(callee.input, given, strict=True)))
        else:
            results = ReferenceEvaluator(node).run(None, dict(zip(node.input, given, strict=True)))
        scope |= zip(node.output, results, strict=True)
    return [scope[getattr(output, "name", output)] for output in graph.output]


@pytest.mark.parametrize("case", CASES)
def test_ports_keep_their_names_and_reads_their_values(regraft, case):
    model = onnx.parser.parse_model(HEADER + CASES[case])
    onnx.checker.check_model(model)
    result = regraft.optimize(model)
    onnx.checker.check_model(result)
    assert all_ports(result) == all_ports(model)
    assert [v.name for v in result.graph.output] == [v.name for v in model.graph.output]
    feed = {"x": np.array([0.5, -2], np.float32)}
    np.testing.assert_array_equal(
        evaluate(result, result.graph, feed), evaluate(model, model.graph, feed)
    )
    assert regraft.optimize(result) == result


def test_greedy_search_still_loads(regraft):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        g (int32[1,2] input_ids) => (int32[1,4] sequences) <int32[1] max_length = {4}> {
            sequences = com.microsoft.GreedySearch <eos_token_id = 0, pad_token_id = 0,
                model_type = 0,
                decoder = d (int32[B,S] input_ids, int32[B,S] position_ids,
                             int32[B,T] attention_mask, float[2,B,1,P,2] past_0)
                    => (float[B,S,3] logits, float[2,B,1,T,2] present_0)
                    <float[3,3] table = {0.1, 0.9, 0.2, 0.1, 0.2, 0.9, 0.1, 0.9, 0.3},
                     float[3,2] kv = {0.48, -1.6, -0.43, 0.41, 1.02, -1.83}, int64[2] axes = {0, 2}>
                {
                    ids = Identity(input_ids)
                    logits = Gather(table, ids)
                    k = Gather(kv, input_ids)
                    u = Unsqueeze(k, axes)
                    both = Concat <axis = 0> (u, u)
                    present_0 = Concat <axis = 3> (past_0, both)
                }> (input_ids, max_length)
        }""")
    result, feeds = regraft.optimize(model), [{"input_ids": np.array([[1, 2]], np.int32)}]
    assert result != model
    np.testing.assert_array_equal(
        run_model(result, feeds)[0]["sequences"], run_model(model, feeds)[0]["sequences"]
    )
