"""Writes the seeds and the dictionary of one fuzz target.

usage, from tests/: python -m fuzz.seeds TARGET FOLDER
"""

import io
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support import COMMAND, ROOT
from support.files import nested_model, point_at, weighted_model
from support.node_cases import all_node_cases
from support.random_graphs import random_case

LARGEST_SEED = 6000
RULE_FILES = sorted(ROOT.glob("rules/**/*.yaml"))


def with_constant_inputs(case, first):
    """A conformance case whose inputs, from the given one on, are weights."""
    model = onnx.load(case.model_path)
    for index, port in reversed(list(enumerate(model.graph.input))[first:]):
        file = case.data_sets[0] / f"input_{index}.pb"
        if port.type.HasField("tensor_type") and file.exists():
            model.graph.initializer.append(onnx.load_tensor(file))
            model.graph.initializer[-1].name = port.name
            del model.graph.input[index]
    model.ir_version = max(model.ir_version, 4)
    return model


def stored_oddly():
    model = weighted_model(size=4)
    point_at(model.graph.initializer[0], location="weights.bin", offset=64, length=64)
    values, indices = np.ones(2, np.float32), np.array([0, 3])
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(
            numpy_helper.from_array(values, "sparse"), numpy_helper.from_array(indices), [2, 2]
        )
    )
    model.graph.quantization_annotation.add(tensor_name="xa")
    model.training_info.add(algorithm=weighted_model(size=1).graph)
    helper.set_model_props(model, {"key": "value"})
    return model


def models():
    yield nested_model(3)
    yield stored_oddly().SerializeToString()
    for case in sorted(ROOT.glob("tests/rules/cases/*.onnxtxt")):
        yield onnx.parser.parse_model(case.read_text()).SerializeToString()
    for seed in range(60):
        yield random_case(seed).model.SerializeToString()
    for index, case in enumerate(all_node_cases()):
        if "expanded" not in case.name:
            yield with_constant_inputs(case, first=index % 3 // 2).SerializeToString()


def models_and_rule_examples():
    yield from models()
    with TemporaryDirectory() as folder:
        subprocess.run(
            [COMMAND, "rules", "test", "--tries=0", "--save", folder],
            check=True,
            capture_output=True,
        )
        for file in sorted(Path(folder).glob("*.fires-?.onnx")):
            yield file.read_bytes()


def tensors():
    for dtype in ("?", "i1", ">u2", "<i8", "f2", ">f4", "f8", ">c8", "S3", ">U2"):
        array = np.arange(6).reshape(2, 3).astype(dtype)
        for index, form in enumerate((array, array.T, array[0, 0, ...], array[:0])):
            file = io.BytesIO()
            np.lib.format.write_array(file, form, version=(index % 3 + 1, 0))
            yield file.getvalue()
    for dtype in helper.get_all_tensor_dtypes():
        with suppress(TypeError):
            items = [b"a"] * 3 if dtype == onnx.TensorProto.STRING else [1, 0, 1]
            yield helper.make_tensor("t", dtype, [3], items).SerializeToString()
    for case in all_node_cases():
        if re.search("optional|sequence|castlike", case.name):
            yield from (file.read_bytes() for file in case.data_sets[0].iterdir())


def rules():
    """Each entry with few examples, after the definitions of its file that it uses."""
    for file in RULE_FILES:
        brief = re.sub(
            r"(  (?:fires|skips):\n    - .*\n(?:     .*\n)*)(?:    .*\n)*", r"\1", file.read_text()
        )
        entries = re.findall(r"^- .*?(?=^- |\Z)", brief, re.M | re.S)
        for text in entries:
            for other in reversed(entries):
                name = re.match(r"- define: (\w+\()", other)
                if name and name[1] in text and other not in text:
                    text = other + text
            yield text.encode()


def model_words():
    schemas = onnx.defs.get_all_schemas()
    names = {name for schema in schemas for name in (schema.name, *schema.attributes)}
    return names | {"com.microsoft", "ai.onnx", "location", "offset", "length", "weights.bin"}


def tensor_words():
    return {"descr", "fortran_order", "shape", "True", "<f4", ">U1", "|b1", "0, ", "4294967296, "}


def rule_words():
    code = re.sub(r"#.*|doc:.*", "", "".join(file.read_text() for file in RULE_FILES))
    words = set(re.findall(r"[A-Za-z_]\w+[(:\[]|[-+*/<>=!|~.?]+", code))
    return words | {"&a ", "*a", "---", "!!str ", "9223372036854775807", "1e999", "65536"}


TARGETS = {
    "model": (models, model_words),
    "optimize": (models_and_rule_examples, model_words),
    "tensor": (tensors, tensor_words),
    "rules": (rules, rule_words),
}


def main(target, folder):
    seeds, words = TARGETS[target]
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        if len(seed) <= LARGEST_SEED:
            (folder / "seeds" / str(index)).write_bytes(seed)
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in sorted(words())))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
