"""The models that the tests download, each at a fixed revision."""

from pathlib import Path

from huggingface_hub import hf_hub_download


def minilm(file="onnx/model.onnx"):
    revision = "751bff37182d3f1213fa05d7196b954e230abad9"
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", file, revision=revision))
