"""Seeded random models, made of motifs: the chains that rules match, and their near misses."""

from itertools import count

from support.random_graphs import (  # noqa: F401
    arithmetic,
    control,
    exports,
    jumps,
    layers,
    publishers,
    savings,
    shapes,
    transformers,
)
from support.random_graphs.builder import Builder, Rejected

STEPS = 9


def random_case(seed):
    """A model that passes onnx's full checker, with feeds and onnxruntime's outputs for them."""
    for attempt in count():
        g = Builder(f"{seed}.{attempt}")
        try:
            for _ in range(STEPS):
                g.grow()
            return g.finish()
        except Rejected:
            continue
