"""rules/targets.yaml says what onnxruntime's CPU provider runs, and users can say the like.

tests/full/test_releases.py runs this on older releases too.
"""

import itertools
from collections import defaultdict

import onnx
import onnxruntime
import pytest
import yaml
from onnxruntime.capi.onnxruntime_pybind11_state import (
    get_all_operator_schema,
    get_all_opkernel_def,
)

from support import ROOT
from support.judge import count_operators, open_session
from support.releases import is_at_least, skip_before

OLDEST_OPSET, OPEN_ENDED = 7, 2**31 - 1
TARGETS = {
    entry["target"]: entry
    for entry in yaml.load((ROOT / "rules" / "targets.yaml").read_text(), yaml.BaseLoader)
}
TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}
TYPES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
TYPES |= {f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)}


def promises(target):
    """The parts of the target's entry that speak of the installed release, oldest first."""
    later = TARGETS[target].get("releases", {})
    return [TARGETS[target], *(later[release] for release in later if is_at_least(release))]


def listings(part):
    """For each operator, its types and its last opset."""
    return {
        operator: (listing, OPEN_ENDED)
        if isinstance(listing, list)
        else (listing["types"], int(listing.get("up-to-opset", OPEN_ENDED)))
        for operator, listing in part.get("operators", {}).items()
    }


NEWEST_OPSET = max(int(part.get("up-to-opset", 0)) for part in promises("onnx"))
STANDARD = {name: it for part in promises("onnx") for name, it in listings(part).items()}


def by_spelling(items, name_of):
    prefixes, found = {"": "", "com.microsoft": "ms."}, defaultdict(list)
    for item in items:
        if item.domain in prefixes:
            found[prefixes[item.domain] + name_of(item)].append(item)
    return found


SCHEMAS = by_spelling(get_all_operator_schema(), lambda schema: schema.name)
KERNELS = by_spelling(
    (kernel for kernel in get_all_opkernel_def() if kernel.provider == "CPUExecutionProvider"),
    lambda kernel: kernel.op_name,
)


def versions_in_use(operator, last=OPEN_ENDED):
    schemas = sorted(SCHEMAS[operator], key=lambda schema: schema.since_version)
    schemas = [schema for schema in schemas if schema.since_version <= min(last, NEWEST_OPSET)]
    old = [schema for schema in schemas if schema.since_version <= OLDEST_OPSET]
    return [schema for schema in old[-1:] + schemas[len(old) :] if not schema.deprecated]


def working_port(schema):
    """The port whose type a target lists."""
    shared = any(port.typeStr == schema.outputs[0].typeStr for port in schema.inputs)
    return schema.outputs[0] if shared or not schema.inputs else schema.inputs[0]


def kernels_of(operator, schema):
    """A kernel whose range has no end serves only the version at which it starts."""
    return [
        kernel
        for kernel in KERNELS[operator]
        for first, last in [kernel.version_range]
        if first == schema.since_version or first < schema.since_version <= last < OPEN_ENDED
    ]


def has_kernel(operator, schema, dtype):
    port = working_port(schema)
    accepted = {
        name
        for kernel in kernels_of(operator, schema)
        for name in kernel.type_constraints.get(port.typeStr, port.types)
    }
    # Where it has no kernel for float16, onnxruntime casts to float and back.
    return dtype in accepted or (dtype == "tensor(float16)" and "tensor(float)" in accepted)


def is_function(schema):
    """onnxruntime expands a standard operator that it has no kernel for, if ONNX says how."""
    if schema.domain:
        return False
    standard = onnx.defs.get_schema(schema.name, schema.since_version)
    return standard.has_function or standard.has_context_dependent_function


def spelled(name):
    return f"tensor({TYPES.get(name, name)})"


def model(graph, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {graph}')


def load_error(model, opset):
    model.opset_import[0].version = opset
    try:
        open_session(model)
    except Exception as error:
        return str(error)
    return None


# ---- The shipped data, against the installed release ----


@pytest.mark.parametrize("target", ["onnx", "onnxruntime", "onnxruntime-compact"])
def test_every_listed_type_has_a_kernel_in_every_version(target):
    missing = [
        f"{operator}-{schema.since_version} {name}"
        for part in promises(target)
        for operator, (names, last) in listings(part).items()
        for schema in versions_in_use(operator, last)
        if kernels_of(operator, schema) or not (is_function(schema) or operator == "Constant")
        for name in names
        if spelled(name) in working_port(schema).types
        and not has_kernel(operator, schema, spelled(name))
    ]
    assert not missing


@pytest.mark.parametrize("target", TARGETS)
def test_every_listed_type_is_allowed_by_some_version(target):
    skip_before([*TARGETS["onnx"]["releases"]][-1])  # older ones lack the latest versions
    unknown = [
        f"{operator} {name}"
        for part in promises(target)
        for operator, (names, _) in listings(part).items()
        for name in names
        if spelled(name) not in str([working_port(schema).types for schema in SCHEMAS[operator]])
    ]
    assert not unknown


@pytest.mark.parametrize("call", ["HardSwish(x)", "Mish(x)", "Swish(x)", "CastLike(x, x)"])
def test_functions_without_a_kernel_load(call):
    operator = call.partition("(")[0]
    names, last = STANDARD[operator]
    for name in names:
        kind = TYPES.get(name, name)
        for schema in versions_in_use(operator, last):
            graph = f"({kind}[2] x) => ({kind}[2] y) {{ y = {call} }}"
            assert open_session(model(graph, schema.since_version))


def test_the_newest_opset_is_the_last_that_loads():
    relu = model("(float[2] x) => (float[2] y) { y = Relu(x) }")
    assert not load_error(relu, NEWEST_OPSET) and load_error(relu, NEWEST_OPSET + 1)


@pytest.mark.release_only
def test_operators_stop_loading_just_after_their_last_opset(node_cases):
    """By loading, since a function may need a kernel that is gone, and a kernel may not fit.

    ONNX has no case for some operators, and there the list of kernels decides.
    """
    seen, lost = set(), {}
    for case in node_cases:
        one = onnx.load(case.model_path)
        [node, *others], ports = one.graph.node, [*one.graph.input, *one.graph.output]
        key = (node.op_type, *(port.type.tensor_type.elem_type for port in ports))
        if others or node.domain or key in seen or any(a.HasField("g") for a in node.attribute):
            continue
        seen.add(key)
        one.ir_version, loaded = 10, False
        for opset in range(17, NEWEST_OPSET + 1):
            error = load_error(one, opset)
            if loaded and error and "INVALID_GRAPH" not in error:
                lost[node.op_type] = opset - 1
            loaded = not error
    for operator in STANDARD.keys() - {key[0] for key in seen}:
        for old, later in itertools.pairwise(versions_in_use(operator)):
            if kernels_of(operator, old) and not kernels_of(operator, later):
                lost[operator] = later.since_version - 1
    listed = {operator: last for operator, (_, last) in STANDARD.items() if last < NEWEST_OPSET}
    assert lost == listed


def test_a_product_of_doubles_still_loads_with_the_runtime_s_optimizations(regraft):
    before = model("""(double[2,4,4] a, double[2,4,4] b) => (double[2,4,4] y) {
        y = Einsum<equation="bid,bjd->bij">(a, b) }""")
    assert count_operators(regraft.optimize(before, "--target=onnx@1.26"))["MatMul"] == 1
    assert count_operators(regraft.optimize(before)) == {"Einsum": 1}
    after = regraft.optimize(before, f"--target=onnx@{onnxruntime.__version__}")
    assert onnxruntime.InferenceSession(after.SerializeToString())


# ---- Releases, opsets and conditions in a user's target ----

MINE = """
- rule: gate
  doc: Gives what only some releases have.
  match: x * Sigmoid(x * k)
  emit: ms.QuickGelu(x, alpha=scalar(k))
  fires: ["x = f32[2]; x * Sigmoid(x * 2) => ms.QuickGelu(_, alpha=2) on acme@3.0/17"]

- target: acme
  since: 2.0
  up-to-opset: 17
  releases:
    2.9:
      operators:
        ms.QuickGelu: { types: [f32], if: alpha == 1 or rank(X) > 1 }
    2.10:
      up-to-opset: 19
      operators:
        ms.QuickGelu: { types: [f32], up-to-opset: 18 }

- { target: child, extends: acme }
- { target: recent, extends: acme@2.10 }
- { target: without, extends: acme, operators: { ms.QuickGelu: [] } }
- { target: odd@1, operators: { ms.QuickGelu: any } }
"""


def gated(regraft, target, shape="2", opset=17, status=0):
    (regraft.folder / "mine.yaml").write_text(MINE)
    graph = f"""(float[{shape}] x) => (y) <float k = {{2}}> {{
        p = Mul(x, k)  s = Sigmoid(p)  y = Mul(x, s) }}"""
    options = "--rules=mine.yaml", "--only=gate", f"--target={target}"
    path = regraft.file(model(graph, opset))
    return regraft("optimize", path, "out.onnx", *options, status=status)


@pytest.mark.parametrize(
    ("target", "shape", "opset", "fires", "hint"),
    [
        ("acme", "2", 17, False, "acme@2.10"),
        ("acme", "2,2", 17, False, "acme@2.9"),
        ("acme@2.9.7", "2,2", 17, True, None),
        ("acme@2.9.7", "2", 17, False, "acme@2.10"),
        ("acme@2.10", "2", 17, True, None),
        ("acme@3", "2", 17, True, None),
        ("acme", "2", 18, True, None),  # no earlier release loads the model
        ("acme@3", "2", 19, False, None),
        ("child", "2", 17, False, "child@2.10"),
        ("child@2.10", "2", 17, True, None),
        ("recent", "2", 17, True, None),
        ("without@2.10", "2", 17, False, None),
        ("odd@1", "2", 17, True, None),
    ],
)
def test_a_release_unlocks_what_it_runs(regraft, target, shape, opset, fires, hint):
    lines = gated(regraft, target, shape, opset).stdout.splitlines()
    assert count_operators(onnx.load(regraft.folder / "out.onnx"))["QuickGelu"] == fires
    hints = [line.split()[1] for line in lines if line.startswith("--target")]
    assert hints == ([hint] if hint else [])


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("onnxruntime@1.19.2", "target onnxruntime starts at release 1.20, and 1.19.2 is older"),
        ("onnxruntime-cuda@1.3", "starts at release 1.20"),
        ("recent@2.9", "starts at release 2.10"),
        *(
            (f"onnxruntime@{text}", f"'{text}' is not a release number")
            for text in ["", "latest", "1.", "1..2", "1.24.1.1", "-1.30", "1.30 ", "1." + "9" * 30]
        ),
        ("onnxruntme@1.30", "did you mean 'onnxruntime'"),
        ("odd@1@2", "target odd@1 has no releases"),
    ],
)
def test_a_release_that_is_refused(regraft, target, message):
    assert message in gated(regraft, target, status=2).stderr
    assert not (regraft.folder / "out.onnx").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("since: new", "expected a release such as"),
        ("releases: [1.2]", "expected releases as keys"),
        ("releases: {1.10: {}, 1.9: {}}", "expected a release after 1.10"),
        ("releases: {1.2: {opsets: 3}}", "unknown key 'opsets'"),
        ("up-to-opset: 0", "opsets count from 1"),
        ("extends: onnxruntime@1.2", "starts at release 1.20"),
        ("extends: t", "unknown target 't'"),
        ("operators: {Elu: {up-to-opset: 3}}", "expected 'types:'"),
        ("operators: {Elu: {types: any, if: alhpa > 0}}", "did you mean 'alpha'"),
    ],
)
def test_mistakes_in_a_target(regraft, keys, message):
    (regraft.folder / "t.yaml").write_text(f"- {{target: t, {keys}}}")
    error = regraft("rules", "test", "t.yaml", status=2).stderr
    assert "t.yaml:1:" in error and message in error
