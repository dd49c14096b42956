"""Motifs in which floats that come from sizes land exactly on a jump."""

import numpy as np

from support.random_graphs.builder import frequent_motif, require
from support.random_graphs.shapes import size_of


def there_and_back(g, n):
    """n, by a way round that is exact for real numbers only."""
    a, b = g.pick(3, 7, 10, 49, 375, 0.1, 0.3), g.pick(3, 11, 41, 800, 1.1)
    return g.pick(
        lambda: n / a * a,
        lambda: n * a * b / (a * b),
        lambda: n * (1 / a) * a,
        lambda: g.op("Reciprocal", n) * b * n * n / b,
        lambda: n * g.op("Reciprocal", n + a) * (n + a),
        lambda: n + a + b - (a + b),
        lambda: n / a / b * (a * b),
        lambda: g.op("Pow", g.op("Sqrt", n), g.constant(2, n.dtype)),
        lambda: g.op("Exp", g.op("Log", n + 1)) - 1,
    )()


@frequent_motif
def jump(g, x):
    """Leaves its result as an output, and gives x back."""
    require(x.rank)
    size = size_of(g, x, g.random.randrange(x.rank))
    counts = size * g.constant(np.arange(1, 40))
    with g.exactly():
        whole = g.cast(counts, g.pick("float32", "float32", "float64"))
        y = there_and_back(g, whole)
        match g.pick("Floor", "Ceil", "Round", "Cast", "Less", "Equal"):
            case "Cast":
                g.cast(y, "int64")
            case "Less" | "Equal" as comparison:
                g.op(comparison, y, whole)
            case "Round":
                g.cast(g.op("Round", y + 0.5), "int64")
            case step:
                g.cast(g.op(step, y), "int64")
    return x
