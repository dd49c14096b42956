"""ONNX's node conformance cases, written once under the build folder in ONNX's own layout:

NAME/model.onnx
NAME/test_data_set_N/input_K.pb and output_K.pb
NAME/data.json, with the tolerances
"""

import fcntl
import json
import shutil
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from support import BUILD

# For each kind of type: its message, and the conversions to and from it.
KINDS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.from_array, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.from_list, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.from_optional, numpy_helper.to_optional),
    "map_type": (onnx.MapProto, numpy_helper.from_dict, numpy_helper.to_dict),
}


@dataclass(frozen=True)
class NodeCase:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def model_path(self):
        return self.folder / "model.onnx"

    @property
    def data_sets(self):
        return sorted(self.folder.glob("test_data_set_*"))

    @property
    def tolerances(self):
        """A dict of `rtol` and `atol`."""
        return json.loads((self.folder / "data.json").read_text())


def read_values(folder, stem, ports):
    """The files STEM_0.pb, STEM_1.pb and so on, as NumPy values of the types of `ports`."""
    values = []
    for index, port in enumerate(ports):
        message, _, to_numpy = KINDS[port.type.WhichOneof("value")]
        values.append(to_numpy(message.FromString((folder / f"{stem}_{index}.pb").read_bytes())))
    return values


def write_values(folder, stem, ports, values):
    """The inverse of read_values. A value may be a message already."""
    for index, (port, value) in enumerate(zip(ports, values, strict=False)):
        message, from_numpy, _ = KINDS[port.type.WhichOneof("value")]
        if not isinstance(value, message):
            value = np.asarray(value) if message is onnx.TensorProto else value
            value = from_numpy(value, port.name)
        (folder / f"{stem}_{index}.pb").write_bytes(value.SerializeToString())


def _write_cases(into):
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        cases = collect_testcases(None)
    for case in cases:
        folder, graph = into / case.name, case.model.graph
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, folder / "model.onnx")
        (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        for index, (inputs, outputs) in enumerate(case.data_sets):
            data_set = folder / f"test_data_set_{index}"
            data_set.mkdir(exist_ok=True)
            write_values(data_set, "input", graph.input, inputs)
            write_values(data_set, "output", graph.output, outputs)


@cache
def all_node_cases():
    """Every case, sorted by name. Call it at import time to parametrize a test."""
    folder = BUILD / f"node-cases-{onnx.__version__}"
    BUILD.mkdir(exist_ok=True)
    with (BUILD / "node-cases.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            unfinished = BUILD / "node-cases.unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            _write_cases(unfinished)
            unfinished.rename(folder)
    return [NodeCase(path) for path in sorted(folder.iterdir())]
