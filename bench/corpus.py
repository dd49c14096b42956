"""The names of the corpus's models, and the files that each one has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

NAMES = [
    "bert",
    "bert_sdpa",
    "bert_dynamo",
    "bert_int8",
    "minilm",
    "gpt2",
    "gpt2_dynamo",
    "llama",
    "llama_dynamo",
    "llama_kv",
    "vit",
    "vit_dynamo",
    "vit_f16",
    "swin",
    "t5_encoder",
    "whisper_encoder",
    "torch_encoder",
    "torch_encoder_dynamo",
    "resnet50",
    "resnet50_qdq",
    "mobilenet_v3",
    "mobilenet_v3_dynamo",
]


@dataclass(frozen=True)
class Model:
    folder: Path
    name: str

    @property
    def path(self) -> Path:
        return self.folder / f"{self.name}.onnx"

    @property
    def feed_paths(self) -> list[Path]:
        return [self.path.with_suffix(f".{suffix}.npz") for suffix in ("inputs", "inputs2")]

    def exists(self) -> bool:
        return all(path.is_file() for path in (self.path, *self.feed_paths))

    def feeds(self) -> list[Arrays]:
        return [dict(np.load(path)) for path in self.feed_paths]

    def single_feed(self) -> Arrays:
        """A batch of one: the last row of the first feed, with its padding moved to the left."""
        axis = 1 if self.name.startswith("torch_encoder") else 0
        feed = {name: array.take([-1], axis) for name, array in self.feeds()[0].items()}
        if "attention_mask" in feed:
            feed["attention_mask"] = np.sort(feed["attention_mask"])
        return feed
