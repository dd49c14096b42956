"""No run changes what another model computes, or writes over one by mistake."""

import ctypes
import fcntl
import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import regraft as package
from support.files import floats, model_of, point_at
from support.judge import run_model

UNFOLDED = ("--skip", "fold-constants")
X = np.ones((1, 32), np.float32)


def weights(seed):
    return np.random.default_rng(seed).standard_normal((2, 32, 32), np.float32)


def layers(seed=0):
    """Optimizing transposes the weights, so that any mixture of files loads, and is wrong."""
    nodes = [
        helper.make_node("Transpose", ["a"], ["at"]),
        helper.make_node("MatMul", ["x", "at"], ["xa"]),
        helper.make_node("Relu", ["xa"], ["h"]),
        helper.make_node("Transpose", ["b"], ["bt"]),
        helper.make_node("MatMul", ["h", "bt"], ["y"]),
    ]
    tensors = map(numpy_helper.from_array, weights(seed), "ab")
    return model_of(nodes, [floats("x", ["n", 32])], [floats("y", ["n", 32])], list(tensors))


def save(path, seed=0, location=None):
    path.parent.mkdir(exist_ok=True)
    location = location or f"{path.name}.data"
    onnx.save(layers(seed), path, "protobuf", save_as_external_data=True, location=location)
    return path


def assert_computes(path, seed=0):
    a, b = weights(seed)
    got = run_model(path, [{"x": X}])[0]["y"]
    np.testing.assert_allclose(got, np.maximum(X @ a.T, 0) @ b.T, atol=1e-3, err_msg=str(path))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["command", "package"])
def optimize(request, regraft):
    if request.param == "package":
        return package.optimize
    return lambda source, target: regraft("optimize", source, target)


# ---- Other models ----


def link_to_moved(model, other):
    (store := model.parent / "store").mkdir()
    shutil.copy(model, store / "blob")
    other.symlink_to("store/blob")


@pytest.mark.parametrize("name", ["orig.onnx", "model.onnx.bak", ".hidden", "model.tmp"])
@pytest.mark.parametrize("keep", [shutil.copy, os.link, os.rename])
def test_a_second_model_keeps_its_data(optimize, tmp_path, keep, name):
    model, other = save(tmp_path / "model.onnx"), tmp_path / name
    keep(model, other)
    for source in other, model, model:
        optimize(source if keep is os.rename else model, model)
        assert_computes(model)
        assert_computes(other)
    assert names(tmp_path) == sorted([name, "model.onnx", "model.onnx.data", "model.onnx.1.data"])


def test_a_link_to_a_model_elsewhere_keeps_its_data(optimize, tmp_path):
    model = save(tmp_path / "model.onnx")
    link_to_moved(model, tmp_path / "other")
    optimize(model, model)
    assert_computes(tmp_path / "other")


def test_the_target_of_a_linked_output_keeps_its_data(optimize, tmp_path):
    model = save(tmp_path / "model.onnx")
    model.rename(tmp_path / "v1")
    model.symlink_to("v1")
    optimize(save(tmp_path / "new" / "in.onnx", seed=1), model)
    assert_computes(tmp_path / "v1")
    assert_computes(model, seed=1)


def test_a_link_to_the_output_follows_it(regraft, tmp_path):
    save(tmp_path / "out.onnx")
    (tmp_path / "latest").symlink_to("out.onnx")
    regraft("optimize", save(tmp_path / "new" / "in.onnx", seed=1), "out.onnx")
    assert_computes(tmp_path / "latest", seed=1)
    assert names(tmp_path) == ["latest", "new", "out.onnx", "out.onnx.data"]


def relocate(source, target, location):
    model = onnx.load(source, "protobuf", load_external_data=False)
    for tensor in model.graph.initializer:
        point_at(tensor, **{e.key: e.value for e in tensor.external_data} | {"location": location})
    target.write_bytes(model.SerializeToString())
    return target


@pytest.mark.parametrize(
    ("other", "location"),
    [
        ("d/other", "./out.onnx.data"),
        ("d/other", "link"),
        ("d/other", "link_to_link"),
        ("d/other", "here/out.onnx.data"),
        ("above.onnx", "d/out.onnx.data"),
    ],
)
def test_other_spellings_of_a_location(regraft, tmp_path, other, location):
    out = save(tmp_path / "d" / "out.onnx")
    for link, target in {"link": "out.onnx.data", "link_to_link": "link", "here": "."}.items():
        out.with_name(link).symlink_to(target)
    other = relocate(out, tmp_path / other, location)
    regraft("optimize", save(tmp_path / "new" / "in.onnx", seed=1), "d/here/out.onnx")
    assert_computes(other)
    assert_computes(out, seed=1)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(("location", "is_free"), [("blob", True), ("out.onnx.data", False)])
def test_a_data_name_that_is_a_link(regraft, tmp_path, link, location, is_free):
    other = save(tmp_path / "other.onnx", location="blob")
    link(tmp_path / "blob", tmp_path / "out.onnx.data")
    relocate(other, other, location)
    regraft("optimize", save(tmp_path / "new" / "in.onnx", seed=1), "out.onnx")
    assert_computes(other)
    assert_computes(tmp_path / "out.onnx", seed=1)
    assert (tmp_path / "out.onnx.1.data").exists() != is_free


@pytest.mark.parametrize("place", ["attribute", "subgraph", "function", "sparse", "last field"])
def test_a_location_is_found_wherever_it_stands(regraft, tmp_path, place):
    tensor = numpy_helper.from_array(np.zeros(256, np.float32), "w")
    point_at(tensor, location="out.onnx.data")
    node = helper.make_node("Constant", [], ["k"], value=tensor)
    other = model_of([node] if place == "attribute" else [], [], [])
    other.doc_string = "longer than one read " * 1000
    if place == "subgraph":
        body = helper.make_graph([], "body", [], [], [tensor])
        other.graph.node.append(helper.make_node("Mine", [], [], bodies=[body]))
    elif place == "function":
        other.functions.add(name="f", node=[node])
    elif place == "sparse":
        other.graph.sparse_initializer.add(values=tensor)
    lead = b""
    if place == "last field":  # the graph comes before the IR version
        lead = onnx.ModelProto(graph=onnx.GraphProto(initializer=[tensor])).SerializeToString()
        other.ClearField("graph")
    (tmp_path / "other").write_bytes(lead + other.SerializeToString())
    (tmp_path / "out.onnx.data").write_bytes(bytes(1024))
    regraft("optimize", save(tmp_path / "in.onnx"), "out.onnx")
    assert (tmp_path / "out.onnx.data").read_bytes() == bytes(1024)
    assert_computes(tmp_path / "out.onnx")


def test_a_model_with_the_name_of_the_data_stays(regraft, tmp_path):
    (tmp_path / "out.onnx.data").write_bytes(layers(1).SerializeToString())
    regraft("optimize", save(tmp_path / "in.onnx"), "out.onnx")
    assert_computes(tmp_path / "out.onnx.data", seed=1)
    assert_computes(tmp_path / "out.onnx")


def obey_read_permissions():
    """Root gives up its rights to read anything. Others never had them, and the calls fail."""
    pr_capbset_drop, cap_dac_override, cap_dac_read_search = 24, 1, 2
    for capability in cap_dac_override, cap_dac_read_search:
        ctypes.CDLL(None).prctl(pr_capbset_drop, capability, 0, 0, 0)


def test_an_unreadable_model_keeps_its_data(regraft, tmp_path):
    model, other = save(tmp_path / "model.onnx"), tmp_path / "private.onnx"
    shutil.copy(model, other)
    other.chmod(0)
    regraft("optimize", model, model, preexec_fn=obey_read_permissions)
    other.chmod(0o600)
    assert_computes(other)


def test_the_output_is_not_the_data_of_another_model(regraft, tmp_path):
    save(tmp_path / "other", location="weights.bin")
    source = regraft.file(layers(1))
    before = contents(tmp_path)
    assert "external data of" in regraft("optimize", source, "weights.bin", status=2).stderr
    with pytest.raises(package.InvalidError, match="external data of"):
        package.optimize(layers(1), tmp_path / "weights.bin")
    assert contents(tmp_path) == before


def test_an_input_that_is_written_to_during_the_run_is_refused(tmp_path):
    model = save(tmp_path / "model.onnx")
    os.utime(tmp_path / "model.onnx.data", (0, 0))

    def scribble(*_):
        with (tmp_path / "model.onnx.data").open("r+b") as file:
            file.write(weights(0)[0].tobytes())

    with pytest.raises(package.InvalidError, match="has changed since it was read"):
        package.optimize(model, tmp_path / "out.onnx", verify="model", progress=scribble)
    assert names(tmp_path) == ["model.onnx", "model.onnx.data"]


# ---- Repeated runs ----


def test_repeated_runs_leave_two_files(regraft, tmp_path):
    source = save(tmp_path / "in" / "a.onnx")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "noise").write_bytes(np.random.default_rng(0).bytes(10_000))
    (tmp_path / "o.onnx.data").write_bytes(b"of a model that is gone")
    for options in ((), UNFOLDED) * 2:
        regraft("optimize", source, "o.onnx", *options)
        assert names(tmp_path) == ["in", "loop", "noise", "o.onnx", "o.onnx.data", "pipe"]
        assert_computes(tmp_path / "o.onnx")


def test_a_numbered_file_goes_with_the_last_model_that_used_it(regraft, tmp_path):
    model = save(tmp_path / "m.onnx")
    for backup in "first", "second":
        shutil.copy(model, tmp_path / backup)
        regraft("optimize", model, model)
    (tmp_path / "first").unlink()
    regraft("optimize", model, model)
    assert names(tmp_path) == ["m.onnx", "m.onnx.1.data", "m.onnx.data", "second"]
    assert_computes(model)
    assert_computes(tmp_path / "second")


def test_seeded_histories_of_a_folder(tmp_path):
    random, seeds = np.random.default_rng(0), {}
    sources = [save(tmp_path / "in" / f"{seed}.onnx", seed) for seed in range(3)]
    for _ in range(150):
        target = tmp_path / f"m{random.integers(4)}"
        source = list(seeds)[random.integers(len(seeds))] if seeds else None
        step = random.choice(["new", "optimize", "keep", "copy", "move"]) if source else "new"
        if step == "new":
            seeds[target] = random.integers(3)
            package.optimize(sources[seeds[target]], target, skip="fold-constants")
        elif step in ("optimize", "keep"):
            package.optimize(source, target, weights="keep" if step == "keep" else "auto")
            seeds[target] = seeds[source]
        elif source != target:
            target.unlink(missing_ok=True)
            (os.link if step == "copy" else os.rename)(source, target)
            seeds[target] = seeds[source] if step == "copy" else seeds.pop(source)
        for path, seed in seeds.items():
            assert_computes(path, seed)


# ---- Runs at the same time ----


@pytest.mark.parametrize("is_fresh", [True, False])
def test_two_commands_never_mix_their_files(regraft, tmp_path, is_fresh):
    source = save(tmp_path / "in" / "a.onnx")
    command = ("optimize", source, "o.onnx", "--verify", "off")
    with ThreadPoolExecutor() as pool:
        for _ in range(25):
            for path in tmp_path.glob("o.onnx*") if is_fresh else ():
                path.unlink()
            list(pool.map(lambda options: regraft(*command, *options), [(), UNFOLDED]))
            assert_computes(tmp_path / "o.onnx")
            assert names(tmp_path) == ["in", "o.onnx", "o.onnx.data"]


def test_threads_never_mix_their_files(tmp_path):
    source, out = save(tmp_path / "in" / "a.onnx"), tmp_path / "o.onnx"
    package.optimize(source, out)
    jobs = list(product([source, out], [(), "fold-constants"]))
    with ThreadPoolExecutor() as pool:
        for _ in range(50):
            list(pool.map(lambda job: package.optimize(job[0], out, skip=job[1]), jobs))
            assert_computes(out)
    assert names(tmp_path) == ["in", "o.onnx", "o.onnx.data"]


def test_a_run_waits_for_its_turn(regraft, tmp_path):
    """The lock's file then stays behind, as after a kill."""
    source = save(tmp_path / "in" / "a.onnx")
    with (tmp_path / "regraft-lock.tmp").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = subprocess.Popen([regraft.command, "optimize", source, tmp_path / "o.onnx"])
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(0.5)
        assert not list(tmp_path.glob("o.onnx*"))
    assert run.wait(60) == 0
    assert names(tmp_path) == ["in", "o.onnx", "o.onnx.data"]


# ---- Standard output ----


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
@pytest.mark.parametrize("kind", ["pipe", "socket", "file"])
def test_standard_output_gets_the_model_alone(regraft, tmp_path, name, kind):
    (tmp_path / "link").symlink_to("/dev/stdout")
    source, got = save(tmp_path / "in.onnx"), tmp_path / "got.onnx"
    regraft("optimize", source, "want.onnx", "--weights", "inline")
    if kind == "file":
        ends = os.open(got, os.O_RDONLY | os.O_CREAT), os.open(got, os.O_WRONLY)
    else:
        ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    with os.fdopen(ends[0], "rb") as reader:
        with os.fdopen(ends[1], "wb") as writer:
            done = regraft("optimize", source, "-o", name, stdout=writer)
        assert reader.read() == (tmp_path / "want.onnx").read_bytes()
    assert "Nodes" in done.stderr
    assert "Wrote" in done.stderr
    assert (tmp_path / "link").is_symlink()


def test_standard_output_goes_on_after_what_the_file_has(regraft, tmp_path):
    (log := tmp_path / "log").write_bytes(b"earlier")
    with log.open("ab") as file:
        regraft("optimize", regraft.file(layers()), "-", stdout=file)
    assert onnx.load_from_string(log.read_bytes().removeprefix(b"earlier")).graph.node
    assert log.read_bytes().startswith(b"earlier")


@pytest.mark.parametrize("name", ["in.onnx", "in.onnx.data"])
def test_standard_output_is_not_the_input(regraft, tmp_path, name):
    save(tmp_path / "in.onnx")
    before = contents(tmp_path)
    with (tmp_path / name).open("ab") as file:
        assert "input" in regraft("optimize", "in.onnx", "-", stdout=file, status=2).stderr
    assert contents(tmp_path) == before


# ---- Files that are not models ----


@pytest.mark.parametrize("spelling", ["same", "dotted", "through a folder", "symbolic", "hard"])
@pytest.mark.parametrize(
    "victim",
    ["in.json", "w.json", "out.json", "out.json.data", "other.json", "v.json", "rules.json"],
)
def test_a_report_replaces_nothing_that_matters(regraft, tmp_path, victim, spelling):
    save(tmp_path / "in.json", location="w.json")
    save(tmp_path / "out.json")
    save(tmp_path / "other.json", location="v.json")
    (tmp_path / "rules.json").write_text('{"version": 1, "rules": []}')
    (tmp_path / "here").symlink_to(".")
    report = {"same": victim, "dotted": f"./{victim}", "through a folder": f"here/{victim}"}
    if spelling not in report:
        (os.link if spelling == "hard" else os.symlink)(tmp_path / victim, tmp_path / "r.json")
    before, report = contents(tmp_path), report.get(spelling, "r.json")
    rules = ("--rules", "rules.json") if victim == "rules.json" else ()
    done = regraft("optimize", "in.json", "out.json", "--report", report, *rules, status=2)
    assert report in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("report", ["out.json", "./out.json", "here/out.json"])
def test_a_report_is_not_the_output_that_is_yet_to_be_made(regraft, tmp_path, report):
    (tmp_path / "here").symlink_to(".")
    done = regraft("optimize", regraft.file(layers()), "out.json", "--report", report, status=2)
    assert "would replace the output" in done.stderr
    assert not (tmp_path / "out.json").exists()


def test_a_report_replaces_any_other_file(regraft, tmp_path):
    (tmp_path / "r.json").write_text("something else")
    for _ in range(2):
        regraft("optimize", regraft.file(layers()), "out.onnx", "--report", "r.json")
        assert json.loads((tmp_path / "r.json").read_text())["schema"] == 1


@pytest.mark.parametrize("source", ["mine/r.yaml", "mine"])
def test_rule_files_are_not_written_over(regraft, tmp_path, source):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "r.yaml").write_text(regraft("rules", "show", "div-to-alpha").stdout)
    model = regraft.file(layers())
    before = contents(tmp_path)
    for command in (
        ("rules", "test", source, "--junit", "./mine/r.yaml"),
        ("optimize", model, "./mine/r.yaml", "--rules", source),
    ):
        assert "would replace a rule file" in regraft(*command, status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("victim", ["m.onnx", "m.onnx.data"])
def test_junit_results_replace_no_model(regraft, tmp_path, victim):
    save(tmp_path / "m.onnx")
    regraft("rules", "test", "--only", "div-to-alpha", "--junit", victim, status=2)
    assert_computes(tmp_path / "m.onnx")


@pytest.mark.parametrize(("name", "data"), [("output_0.pb", "w"), ("m.onnx", "output_0.pb")])
def test_the_outputs_of_a_run_replace_no_model(regraft, tmp_path, name, data):
    model = save(tmp_path / name, location=data)
    np.save(tmp_path / "x.npy", X)
    done = regraft("run", model, "--inputs", ".", "--outputs", ".", status=2)
    assert "output_0.pb: cannot write: it holds" in done.stderr
    assert_computes(model)


# ---- Cost ----


def test_the_folder_is_searched_only_for_a_data_file_in_the_way(regraft, tmp_path):
    """Reading a file moves its time of access, where the file system keeps that."""
    source, bystander = save(tmp_path / "in" / "a.onnx"), tmp_path / "bystander"
    bystander.write_text("text")

    def reads_bystander(action, *arguments):
        os.utime(bystander, (0, 1))
        action(*arguments)
        return bystander.stat().st_atime != 0

    if not reads_bystander(bystander.read_text):
        pytest.skip("the file system keeps no times of access")
    np.save(tmp_path / "x.npy", X)
    inline = "optimize", source, "i.onnx", "--weights=inline", "--report=r.json", "--report=r.html"
    run = "run", source, "--inputs", ".", "--outputs", "."
    external = "optimize", source, "o.onnx"
    for command in inline, inline, run, run, external:
        assert not reads_bystander(regraft, *command), command
    assert reads_bystander(regraft, *external)
