"""Motifs that put other motifs into subgraphs and functions."""

import numpy as np
from onnx import helper

from support.random_graphs.builder import FEEDS, motif, require
from support.random_graphs.shapes import size_of


def branch(g, x):
    with g.scope() as nodes:
        y = g.op("Identity", g.apply_motif(x) if g.maybe(0.8) else x)
    require(y.dtype == x.dtype)
    return helper.make_graph(nodes, "branch", [], [y.info()]), y


@motif
def choice(g, x):
    match g.pick("constant", "input", "size"):
        case "constant":
            test = g.constant(g.maybe(), "bool")
        case "input":
            test = g.input([], "bool")
        case "size":
            require(x.rank)
            size = size_of(g, x, g.random.randrange(x.rank))
            test = g.op(g.pick("Equal", "Greater"), size, g.constant(1))
    (then, first), (otherwise, second) = branch(g, x), branch(g, x)
    require(g.opset >= 11 or first.shape == second.shape)
    return g.op("If", test, then_branch=then, else_branch=otherwise, inner=[first, second])


@motif
def loop(g, x):
    with g.scope() as nodes:
        turn, going = (g.parameter([np.asarray(it)] * 2 * FEEDS) for it in (0, True))
        state = g.parameter(x.arrays, x.tolerance)
        result = g.op("Identity", g.apply_motif(state))
        require((result.shape, result.dtype) == (x.shape, x.dtype))
        result = result + x if g.maybe() else result
        ends = [g.op("Identity", going), result]
    ports = [[value.info() for value in values] for values in ([turn, going, state], ends)]
    body = helper.make_graph(nodes, "body", *ports)
    trips = g.constant(g.pick(0, 1, 2, 2))
    return g.op("Loop", trips, g.constant(True, "bool"), x, body=body, inner=[result])


@motif
def call(g, x):
    with g.scope(closed=True) as nodes:
        argument = g.parameter(x.arrays, x.tolerance)
        result = g.op("Identity", g.apply_motif(argument))
    name = f"F{next(g.numbers)}"
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("local", 1)]
    ports = [argument.name], [result.name]
    g.functions.append(helper.make_function("local", name, *ports, nodes, opsets))
    y = g.op(name, x, domain="local", inner=[result])
    return g.op(name, y, domain="local") if g.maybe(0.3) else y
