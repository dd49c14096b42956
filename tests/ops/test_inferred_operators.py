"""Operators that are inferred and not evaluated: each shape must fold to what onnxruntime gives."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.batch import Batch
from support.judge import run_model

MS, ML = {"domain": "com.microsoft"}, {"domain": "ai.onnx.ml"}
STEP = np.float32(0.1), np.uint8(3)


@pytest.fixture
def batch(regraft):
    return Batch(regraft, symbolic=True)


def assert_shapes_fold(batch):
    model = batch.model(17)
    for port, x in zip(model.graph.input, batch.feed.values(), strict=True):
        for dim, size in zip(port.type.tensor_type.shape.dim, x.shape, strict=True):
            dim.dim_value = size
    [values] = run_model(model, [batch.feed])
    del model.graph.output[:]
    for name in values:
        model.graph.node.append(helper.make_node("Shape", [name], [f"{name} shape"]))
        port = helper.make_tensor_value_info(f"{name} shape", TensorProto.INT64, [None])
        model.graph.output.append(port)
    graph = batch.regraft.optimize(model).graph
    assert {node.op_type for node in graph.node} <= {"Identity"}
    shapes = {t.name: numpy_helper.to_array(t).tolist() for t in graph.initializer}
    shapes |= {node.output[0]: shapes[node.input[0]] for node in graph.node}
    assert {name: shapes[f"{name} shape"] for name in values} == {
        name: list(value.shape) for name, value in values.items()
    }


def test_qlinear_family(batch):
    def operand(*shape):
        return batch.integers(*shape, dtype="uint8"), *STEP

    for op in ("QLinearAdd", "QLinearMul"):
        batch.add(op, *operand(2, 1, 4), *operand(3, 1), *STEP, **MS)
    for op in ("QLinearSigmoid", "QLinearLeakyRelu"):
        batch.add(op, *operand(2, 3), *STEP, **MS)
    batch.add("QLinearSoftmax", *operand(2, 3), *STEP, opset=13, **MS)
    batch.add("QLinearWhere", np.ones((5, 1, 1), bool), *operand(2, 1), *operand(3), *STEP, **MS)
    batch.add("QLinearConcat", *STEP, *operand(2, 3), *operand(2, 5), axis=-1, **MS)
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 0]}
    batch.add("QLinearAveragePool", *operand(2, 3, 7, 6), *STEP, **window, **MS)
    for last in (0, 1):
        batch.add("QLinearGlobalAveragePool", *operand(2, 3, 4, 5), *STEP, channels_last=last, **MS)
    batch.add("QGemm", *operand(2, 3), *operand(5, 3), transB=1, **MS)
    batch.add("QGemm", *operand(3, 2), *operand(3, 5), None, *STEP, transA=1, **MS)
    x, w = operand(2, 3, 8)[0], operand(8, 12)[0]
    batch.add("QAttention", x, w, batch.normal(12), STEP[0], STEP[0], num_heads=2, **MS)
    assert_shapes_fold(batch)


def test_layers(batch):
    normal = batch.normal
    options = {"K": 16, "N": 4, "block_size": 16, "quant_type": 1, **MS}
    batch.add(
        "MatMulBnb4", normal(2, 3, 16), batch.integers(32, dtype="uint8"), normal(4), **options
    )
    lengths = np.int32([2, 2]), np.int32(3)
    options = {"num_heads": 4, "kv_num_heads": 2, **MS}
    batch.add("GroupQueryAttention", normal(2, 3, 64), *[None] * 4, *lengths, **options)
    assert_shapes_fold(batch)


def test_classical_models(batch):
    x = batch.normal(5, 2)
    for op in ("Binarizer", "Normalizer"):
        batch.add(op, x, **ML)
    batch.add("Scaler", x, scale=[2.0], offset=[1.0], **ML)
    batch.add("Imputer", x, imputed_value_floats=[1.0], **ML)
    batch.add("ArrayFeatureExtractor", x, np.int64([[1], [0], [1]]), **ML)
    batch.add("FeatureVectorizer", x, x, inputdimensions=[2, 3], **ML)
    batch.add("OneHotEncoder", np.int64([[1], [2]]), cats_int64s=[1, 2, 3], **ML)
    batch.add("CategoryMapper", np.int64([1, 2]), cats_int64s=[1], cats_strings=["a"], **ML)
    batch.add("LabelEncoder", np.int64([0, 1]), classes_strings=["a", "b"], **ML)
    batch.add("LinearRegressor", x, coefficients=[1.0] * 6, targets=3, **ML)
    for lines, labels in [(1, [0, 1]), (3, [0, 1, 2])]:
        options = {"coefficients": [1.0] * 2 * lines, "intercepts": [0.0] * lines, **ML}
        batch.add("LinearClassifier", x, classlabels_ints=labels, outputs=2, **options)
    kernel = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 3.0], "rho": [0.5], **ML}
    kernel |= {"support_vectors": [1.0, 0.0, 0.0, 1.0], "coefficients": [1.0, -1.0]}
    batch.add("SVMRegressor", x, n_supports=2, **kernel)
    kernel |= {"vectors_per_class": [1, 1], "prob_a": [1.0], "prob_b": [0.0]}
    batch.add("SVMClassifier", x, classlabels_ints=[0, 1], outputs=2, **kernel)

    fields = ["treeids", "nodeids", "featureids", "truenodeids", "falsenodeids"]
    stump = {f"nodes_{field}": [0] for field in fields}
    stump |= {"nodes_modes": ["LEAF"], "nodes_values": [0.0], **ML}
    leaf = {"treeids": [0], "nodeids": [0], "ids": [0], "weights": [1.0]}
    targets, classes = ({f"{of}_{k}": v for k, v in leaf.items()} for of in ("target", "class"))
    batch.add("TreeEnsembleRegressor", x, n_targets=3, **stump, **targets)
    for labels in (["a", "b"], ["a", "b", "c"]):
        options = {"classlabels_strings": labels, "outputs": 2}
        batch.add("TreeEnsembleClassifier", x, **stump, **classes, **options)
    assert_shapes_fold(batch)
