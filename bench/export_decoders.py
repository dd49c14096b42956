#!/usr/bin/env python3
"""Makes small decoders with a KV cache: export_decoders.py OUT_DIR [NAME ...]

Each has two layers with seeded weights, and the attention heads of a published model of its family.
A name that ends in "_dynamo" goes through the dynamo exporter, and any other through TorchScript.
"""

import sys
from pathlib import Path

import torch
import transformers as hf

from export_models import WithCache, randomise

# The heads of SmolLM2-135M, Qwen2-0.5B, Gemma 2 2B and Mistral 7B.
FAMILIES = {
    "llama": (hf.LlamaConfig, 9, 3, 64),
    "qwen2": (hf.Qwen2Config, 14, 2, 64),
    "gemma2": (hf.Gemma2Config, 8, 4, 256),
    "mistral": (hf.MistralConfig, 32, 8, 128),
}
LAYERS, WIDTH = 2, 576
NAMES = [family + exporter for family in FAMILIES for exporter in ("", "_dynamo")]


def export(name: str, path: Path) -> None:
    family = name.removesuffix("_dynamo")
    configure, heads, shared, size = FAMILIES[family]
    torch.manual_seed(0)
    config = configure(
        vocab_size=8192,
        hidden_size=heads * size if family in ("llama", "qwen2") else WIDTH,
        intermediate_size=1536,
        num_hidden_layers=LAYERS,
        num_attention_heads=heads,
        num_key_value_heads=shared,
        head_dim=size,
        tie_word_embeddings=True,
        attn_implementation="eager" if family == "gemma2" else "sdpa",  # sdpa has no soft cap
    )
    slots = [f"{n}.{part}" for n in range(LAYERS) for part in ("key", "value")]
    past, present = [f"past_key_values.{s}" for s in slots], [f"present.{s}" for s in slots]
    feed = {
        "input_ids": torch.randint(1, 8192, (2, 5)),
        "attention_mask": torch.ones(2, 12, dtype=torch.int64),
    } | {slot: torch.randn(2, shared, 7, size) for slot in past}
    axes = {"input_ids": {0: "batch", 1: "seq"}, "attention_mask": {0: "batch", 1: "total"}}
    axes |= {slot: {0: "batch", 2: "past"} for slot in past}

    model = WithCache(hf.AutoModelForCausalLM.from_config(config)).eval()
    randomise(model, feed)
    if name == family:
        results = {"logits": axes["input_ids"]} | {s: {0: "batch", 2: "total"} for s in present}
        options = {"opset_version": 17, "dynamic_axes": axes | results}
    else:
        ids, mask, *cache = (dict.fromkeys(x, torch.export.Dim.DYNAMIC) for x in axes.values())
        options = {
            "opset_version": 18,
            "dynamic_shapes": (ids, mask, tuple(cache)),
            "external_data": False,
            "verbose": False,
        }
    torch.onnx.export(
        model,
        tuple(feed.values()),
        path,
        input_names=list(feed),
        output_names=["logits", *present],
        dynamo=name != family,
        **options,
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for chosen in sys.argv[2:] or NAMES:
        export(chosen, folder / f"{chosen}.onnx")
