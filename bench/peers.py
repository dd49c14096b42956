#!/usr/bin/env python3
"""Runs one other optimizer with its default settings: peers.py NAME IN.onnx OUT.onnx

Each imports only what it needs, so that its process is charged for nothing else.
"""

import sys
from collections.abc import Callable
from functools import partial


def onnxsim(source: str, output: str) -> None:
    import onnx
    from onnxsim import simplify

    onnx.save(simplify(source)[0], output)


def onnxslim(source: str, output: str) -> None:
    import onnx
    from onnxslim import slim

    onnx.save(slim(source), output)


def onnxscript(source: str, output: str) -> None:
    from onnxscript import ir, optimizer

    ir.save(optimizer.optimize(ir.load(source)), output)


def onnxscript_ort(source: str, output: str) -> None:
    from onnxscript import ir
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    ir.save(optimize_for_ort(ir.load(source))[0], output)


def onnxruntime(level: str, source: str, output: str) -> None:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.optimized_model_filepath = output
    options.add_session_config_entry("session.disable_prepacking", "1")  # it is not going to run
    ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def onnxruntime_float16(source: str, output: str) -> None:
    import onnx
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(source))
    model.convert_float_to_float16(keep_io_types=True)
    model.save_model_to_file(output)


PEERS: dict[str, Callable[[str, str], None]] = {
    "onnxsim": onnxsim,
    "onnxslim": onnxslim,
    "onnxscript": onnxscript,
    "ort-basic": partial(onnxruntime, "ORT_ENABLE_BASIC"),
    "onnxscript-ort": onnxscript_ort,
    "ort-extended": partial(onnxruntime, "ORT_ENABLE_EXTENDED"),
}

if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    (PEERS | {"ort-float16": onnxruntime_float16})[name](*paths)
