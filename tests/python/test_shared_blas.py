"""A program may use the same OpenBLAS as regraft does."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import regraft
from support.large_weights import with_constant_product


def test_the_program_keeps_its_number_of_threads():
    blas = ctypes.CDLL("libopenblas.so.0")
    model, _ = with_constant_product(517, 777, 519)

    def fold(_):
        return regraft.optimize(model).model.SerializeToString()

    before, results = blas.openblas_get_num_threads(), set()
    for threads in (1, 3, before):
        blas.openblas_set_num_threads(threads)
        with ThreadPoolExecutor(4) as pool:
            results.update(pool.map(fold, range(8)))
        assert blas.openblas_get_num_threads() == threads
    assert len(results) == 1
