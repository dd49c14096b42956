"""Large products are shared among threads, and no sum may depend on how many there are."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.caps import MB, capped
from support.large_weights import with_constant_product

# Long in each direction, in sizes that no number of threads divides.
SIZES = [(1031, 1001, 67), (67, 1001, 1031), (517, 777, 519), (1, 2901, 2903), (2903, 2901, 1)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_a_folded_product_is_the_same_on_any_number_of_threads(regraft, sizes, transposed, dtype):
    model, expected = with_constant_product(*sizes, dtype=dtype, transposed=transposed)
    path, output, results = regraft.file(model), regraft.folder / "out.onnx", set()
    for threads in "123":
        regraft("optimize", path, output, env={"OPENBLAS_NUM_THREADS": threads})
        results.add(output.read_bytes())
    assert len(results) == 1

    (folded,) = regraft.optimize(path).graph.initializer
    tolerance = sizes[1] * np.finfo(dtype).eps
    np.testing.assert_allclose(numpy_helper.to_array(folded), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("threads", "megabytes"), [("1", 450), ("2", 620), ("2", 950)])
def test_scarce_memory_costs_threads_before_it_changes_a_sum(regraft, threads, megabytes):
    """A second product must not ask again for the memory that OpenBLAS took for the first."""
    model, _ = with_constant_product(517, 517, 517)
    model.graph.node.insert(1, helper.make_node("MatMul", ["p", "b"], ["q"]))
    model.graph.node[-1].input[1] = "q"
    path, output = regraft.file(model), regraft.folder / "out.onnx"
    cap = capped(memory=megabytes * MB, seconds=60)
    # glibc would reserve 64 MiB for each thread that allocates, which depends on the machine.
    env = {"OPENBLAS_NUM_THREADS": threads, "MALLOC_ARENA_MAX": "1"}
    regraft("optimize", path, output, env=env, **cap)
    assert len(onnx.load(output).graph.node) == 1
    assert onnx.load(output) == regraft.optimize(path)
