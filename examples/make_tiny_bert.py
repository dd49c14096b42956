#!/usr/bin/env python3
"""Exports tiny_bert.onnx: a two-layer Hugging Face BERT with seeded random weights.

Needs torch and transformers. Nothing is downloaded.
"""

from pathlib import Path

import torch
import transformers

VOCABULARY = 128


def build_model() -> torch.nn.Module:
    config = transformers.BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=64,
        attn_implementation="eager",
    )
    model: torch.nn.Module = transformers.BertModel(config, add_pooling_layer=False)
    with torch.no_grad():
        # A fresh model's biases are 0 and its scales 1, which no trained model has.
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


def main() -> None:
    torch.manual_seed(0)
    tokens = torch.randint(VOCABULARY, (2, 8))
    mask = torch.ones_like(tokens)
    mask[1, 5:] = 0
    inputs = {"input_ids": tokens, "attention_mask": mask}
    output = "last_hidden_state"

    # The exporter passes every argument by position, which BertModel's decorators do not expect.
    bert = build_model()
    model = torch.nn.ModuleDict({"bert": bert}).eval()
    model.forward = lambda ids, mask: bert(input_ids=ids, attention_mask=mask)[output]

    torch.onnx.export(
        model,
        tuple(inputs.values()),
        Path(__file__).with_name("tiny_bert.onnx"),
        input_names=list(inputs),
        output_names=[output],
        dynamic_axes={name: {0: "batch", 1: "sequence"} for name in [*inputs, output]},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
