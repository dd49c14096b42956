"""External data, and what happens to the files that an output replaces."""

import ctypes
import fcntl
import os
import resource
import signal
import stat

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.files import copy, floats, model_of, point_at, weighted_model
from support.judge import assert_same_outputs, run_model


def save_external(path, location="weights.bin", seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(weighted_model(seed), path, save_as_external_data=True, location=location, **options)
    return path


def assert_is_weighted_model(path, seed=0):
    """Both onnx and onnxruntime find the right weights."""
    model = weighted_model(seed)
    assert [tensor.raw_data for tensor in onnx.load(path).graph.initializer] == [
        tensor.raw_data for tensor in model.graph.initializer
    ]
    assert_same_outputs(model, path)


def entries(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {t.name: {entry.key: entry.value for entry in t.external_data} for t in tensors}


def locations(path):
    return {found["location"] for found in entries(path).values() if found}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def with_entries(folder, **entries):
    """A model whose weight `a` has these entries, with its data in folder/a.bin."""
    model = weighted_model()
    folder.mkdir(exist_ok=True)
    (folder / "a.bin").write_bytes(model.graph.initializer[0].raw_data)
    point_at(model.graph.initializer[0], **entries)
    (folder / "in.onnx").write_bytes(model.SerializeToString())
    return folder / "in.onnx"


# ---- Reading ----


@pytest.mark.parametrize("one_file", [True, False])
def test_external_stays_external_in_one_file(regraft, tmp_path, one_file):
    source = tmp_path / "in" / "model.onnx"
    save_external(source, all_tensors_to_one_file=one_file, size_threshold=0)
    copy(regraft, source, "out.onnx")
    assert set(contents(tmp_path)) == {"out.onnx", "out.onnx.data"}
    assert not entries(tmp_path / "out.onnx")["bias"]
    assert_is_weighted_model(tmp_path / "out.onnx")


@pytest.mark.parametrize("location", ["a.bin", "./a.bin", "link.bin"])
def test_offset_and_length_may_be_left_out(regraft, tmp_path, location):
    (tmp_path / "link.bin").symlink_to("a.bin")
    copy(regraft, with_entries(tmp_path, location=location).name, "out.onnx")
    assert_is_weighted_model(tmp_path / "out.onnx")


@pytest.mark.parametrize("weights", ["auto", "keep"])
def test_offset_past_4_gb(regraft, tmp_path, weights):
    offset = 2**32 + 1
    source = with_entries(tmp_path, location="sparse.bin", offset=offset)
    with (tmp_path / "sparse.bin").open("wb") as file:
        file.seek(offset)
        file.write((tmp_path / "a.bin").read_bytes())
    copy(regraft, source, "out.onnx", "--weights", weights)
    assert entries(tmp_path / "out.onnx")["a"]["offset"] == str(offset if weights == "keep" else 0)
    assert_is_weighted_model(tmp_path / "out.onnx")


def test_more_data_files_than_descriptors(regraft, tmp_path):
    arrays = {f"w{i}": np.full(256, i, np.float32) for i in range(200)}
    weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    model = model_of(
        [helper.make_node("Sum", list(arrays), ["y"])], [], [floats("y", [256])], weights
    )
    source = tmp_path / "in.onnx"
    onnx.save(model, source, save_as_external_data=True, all_tensors_to_one_file=False)
    copy(
        regraft,
        source,
        "out.onnx",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert (run_model(tmp_path / "out.onnx", [{}])[0]["y"] == sum(range(200))).all()


def test_hugging_face_cache(regraft, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    save_external(blobs / "0a1b", "model.onnx_data")
    (blobs / "model.onnx_data").rename(blobs / "2c3d")
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/0a1b")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/2c3d")
    before = contents(blobs)
    for target in tmp_path / "out.onnx", snapshot / "model.onnx":
        copy(regraft, snapshot / "model.onnx", target)
        assert_is_weighted_model(target)
    assert contents(blobs) == before


def test_a_linked_model_reaches_no_third_folder(regraft, tmp_path):
    save_external(tmp_path / "blobs" / "0a1b")
    (tmp_path / "blobs" / "weights.bin").rename(tmp_path / "elsewhere")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to("../blobs/0a1b")
    (snapshot / "weights.bin").symlink_to("../elsewhere")
    assert "outside" in copy(regraft, snapshot / "model.onnx", "out.onnx", status=2).stderr


def test_external_tensors_in_attributes_and_subgraphs(regraft, tmp_path):
    a, b, _ = weighted_model().graph.initializer
    nodes = [
        helper.make_node("Constant", [], ["k"], value=a),
        helper.make_node("Add", ["k", "b"], ["r"]),
    ]
    branch = helper.make_graph(nodes, "branch", [], [floats("r", [64, 64])], [b])
    node = helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
    condition = helper.make_tensor_value_info("c", TensorProto.BOOL, [])
    model = model_of([node], [condition], [floats("y", [64, 64])])
    original = onnx.load_from_string(model.SerializeToString())
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, convert_attribute=True)
    copy(regraft, "in.onnx", "out.onnx")
    assert (tmp_path / "out.onnx").stat().st_size < 2000
    assert_same_outputs(original, tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "no location"),
        ({"location": "gone.bin"}, "'gone.bin' of tensor 'a': No such file"),
        ({"location": "."}, "outside the model's folder"),
        ({"location": "sub"}, "is a folder"),
        ({"location": "a.bin", "offset": 1}, "cut short"),
        ({"location": "a.bin", "offset": 2**62, "length": 2**62}, "cut short"),
        ({"location": "a.bin", "length": 8}, "has 8 bytes of data"),
        ({"location": "a.bin", "offset": -1}, "not a number"),
        ({"location": "a.bin", "length": 10**30}, "not a number"),
        ({"location": "lfs.bin"}, "Git LFS pointer"),
        ({"location": "../model2/a.bin"}, "outside the model's folder"),
        ({"location": "{tmp_path}/model2/a.bin"}, "outside the model's folder"),
        ({"location": "file_link"}, "outside the model's folder"),
        ({"location": "folder_link/a.bin"}, "outside the model's folder"),
    ],
)
def test_unusable_external_data(regraft, tmp_path, given, cause):
    folder = tmp_path / "model"
    with_entries(tmp_path / "model2")
    with_entries(folder, **{k: str(v).format(tmp_path=tmp_path) for k, v in given.items()})
    (folder / "sub").mkdir()
    (folder / "lfs.bin").write_text("version https://git-lfs.github.com/spec/v1\nsize 16384\n")
    (folder / "file_link").symlink_to("../model2/a.bin")
    (folder / "folder_link").symlink_to("../model2")
    message = copy(regraft, folder / "in.onnx", "out.onnx", status=2).stderr
    assert "in.onnx" in message
    assert cause in message
    assert not contents(tmp_path)


# ---- Where weights go ----


def test_forced_external_and_back(regraft, tmp_path):
    source = regraft.file(weighted_model())
    copy(regraft, source, "out.onnx", "--weights", "external")
    assert locations(tmp_path / "out.onnx") == {"out.onnx.data"}
    assert_is_weighted_model(tmp_path / "out.onnx")
    copy(regraft, "out.onnx", "back.onnx", "--weights", "inline")
    assert (tmp_path / "back.onnx").read_bytes() == source.read_bytes()


def test_typed_fields_move_out_as_raw_data(regraft, tmp_path):
    kinds = ["FLOAT", "DOUBLE", "FLOAT16", "INT64", "UINT32", "INT8", "BOOL", "INT4", "FLOAT6E2M3"]
    tensors = [helper.make_tensor("STRING", TensorProto.STRING, [3000], [b"s"] * 3000)]
    for kind in kinds:
        code = TensorProto.DataType.Value(kind)
        array = (np.arange(3001) % 3).astype(helper.tensor_dtype_to_np_dtype(code))
        tensors.append(helper.make_tensor(kind, code, [3001], array))
    outputs = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in tensors]
    copy(
        regraft,
        regraft.file(model_of([], [], outputs, tensors)),
        "out.onnx",
        "--weights",
        "external",
    )
    assert [name for name, found in entries(tmp_path / "out.onnx").items() if found] == kinds
    for got, want in zip(onnx.load(tmp_path / "out.onnx").graph.initializer, tensors, strict=True):
        np.testing.assert_array_equal(numpy_helper.to_array(got), numpy_helper.to_array(want))


@pytest.mark.parametrize(
    ("target", "location"),
    [
        ("in/out.onnx", "weights.bin"),
        ("in/model.onnx", "weights.bin"),
        ("out.onnx", "in/weights.bin"),
    ],
)
def test_keep_writes_no_weights(regraft, tmp_path, target, location):
    copy(regraft, save_external(tmp_path / "in" / "model.onnx"), target, "--weights", "keep")
    assert locations(tmp_path / target) == {location}
    assert not list(tmp_path.rglob("*.data"))
    assert_is_weighted_model(tmp_path / target)


@pytest.mark.parametrize("weights", ["auto", "keep", "inline"])
def test_a_weight_is_computed_from_the_file_that_it_replaces(regraft, tmp_path, weights):
    model, path = weighted_model(size=512), tmp_path / "model.onnx"
    model.graph.node[0].input[1] = "flipped"
    model.graph.node.insert(0, helper.make_node("Transpose", ["a"], ["flipped"]))
    a, b, _ = map(numpy_helper.to_array, model.graph.initializer)
    onnx.save(model, path, save_as_external_data=True, location="model.onnx.data")
    regraft("optimize", path, path, "--weights", weights, "--only", "fold-constants")
    found = {tensor.raw_data for tensor in onnx.load(path).graph.initializer}
    assert {a.T.tobytes(), b.tobytes()} <= found
    if weights == "keep":
        assert entries(path)["b"]["location"] == "model.onnx.data"
        assert (tmp_path / "model.onnx.1.data").stat().st_size == a.nbytes


def test_keep_needs_the_data_under_the_output_folder(regraft, tmp_path):
    source = save_external(tmp_path / "in" / "model.onnx")
    (tmp_path / "out").mkdir()
    done = copy(regraft, source, "out/model.onnx", "--weights", "keep", status=2)
    assert "outside its folder" in done.stderr


def test_keep_in_place_with_weights_to_add(regraft, tmp_path):
    source = with_entries(tmp_path, location="in.onnx.data")
    (tmp_path / "a.bin").rename(tmp_path / "in.onnx.data")
    copy(regraft, source, source, "--weights", "keep")
    assert locations(source) == {"in.onnx.data", "in.onnx.1.data"}
    assert_is_weighted_model(source)


def test_shared_data_stays_shared_and_2_gb_cannot_be_inline(regraft, tmp_path):
    count, names = 2**20, [f"w{i}" for i in range(513)]
    weights = [TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[count]) for name in names]
    for weight in weights:
        point_at(weight, location="one.bin")
    (tmp_path / "one.bin").write_bytes(bytes(4 * count))
    model = model_of([helper.make_node("Sum", names, ["y"])], [], [floats("y", [count])], weights)
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    copy(regraft, "in.onnx", "out.onnx")
    assert (tmp_path / "out.onnx.data").stat().st_size == 4 * count
    assert "2 GB" in copy(regraft, "in.onnx", "big.onnx", "--weights", "inline", status=2).stderr


# ---- Replacing files ----


def test_in_place_gives_the_same_files_each_time(regraft, tmp_path):
    path = save_external(tmp_path / "model.onnx", "model.onnx.data")
    copy(regraft, path, path)
    first = contents(tmp_path)
    copy(regraft, path, path)
    assert contents(tmp_path) == first
    assert set(first) == {"model.onnx", "model.onnx.data"}
    assert_is_weighted_model(path)


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_data_that_the_input_needs_is_left_alone(regraft, tmp_path, link):
    source = save_external(tmp_path / "in.onnx", "out.onnx.data", size_threshold=0)
    before = contents(tmp_path)
    if link:
        link(source, tmp_path / "out.onnx")
    copy(regraft, source, "out.onnx")
    assert before.items() <= contents(tmp_path).items()
    assert_is_weighted_model(tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("weights.bin", "the input's external data"),
        ("no/out.onnx", "No such file"),
        (".", "directory"),
    ],
)
def test_unusable_output(regraft, tmp_path, target, cause):
    source = save_external(tmp_path / "in.onnx")
    before = contents(tmp_path)
    message = copy(regraft, source, target, status=2).stderr
    assert f"{target}: cannot write" in message
    assert cause in message
    assert contents(tmp_path) == before


def test_permissions(regraft, tmp_path):
    def modes(name):
        return [stat.S_IMODE((tmp_path / n).stat().st_mode) for n in (name, f"{name}.data")]

    copy(regraft, save_external(tmp_path / "in.onnx"), "out.onnx", umask=0o027)
    assert modes("out.onnx") == [0o640, 0o640]
    (tmp_path / "out.onnx").chmod(0o604)
    (tmp_path / "out.onnx.data").chmod(0o660)
    copy(regraft, "in.onnx", "out.onnx", umask=0o027)
    assert modes("out.onnx") == [0o604, 0o660]

    (tmp_path / "in.onnx").chmod(0o600)
    copy(regraft, "in.onnx", "in.onnx", umask=0o022)
    assert modes("in.onnx") == [0o600, 0o600]


def test_a_pipe_is_written_to_not_replaced(regraft, tmp_path):
    model, pipe = weighted_model(size=4), tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        copy(regraft, regraft.file(model), pipe)
        assert reader.read() == model.SerializeToString()


def limit_file_size(size):
    """Writing fails part of the way, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("weights", ["inline", "external"])
@pytest.mark.parametrize("room", [0, 20_000])
def test_no_room_leaves_the_old_model(regraft, tmp_path, weights, room):
    path = save_external(tmp_path / "model.onnx", "model.onnx.data")
    before = contents(tmp_path)
    done = copy(
        regraft, path, path, "--weights", weights, status=2, preexec_fn=limit_file_size(room)
    )
    assert "cannot write: File too large" in done.stderr
    assert contents(tmp_path) == before


def test_a_full_device_is_reported(regraft):
    done = copy(regraft, regraft.file(weighted_model()), "/dev/full", status=2)
    assert "/dev/full: cannot write: No space left" in done.stderr


def obey_permissions():
    """Root gives up its right to write anywhere. Others never had it, and the call fails."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)


@pytest.mark.parametrize("target", ["model.onnx", "new.onnx"])
def test_a_read_only_folder_leaves_the_old_model(regraft, tmp_path, target):
    path = save_external(tmp_path / "locked" / "model.onnx", "model.onnx.data")
    before = contents(path.parent)
    path.parent.chmod(0o555)
    done = copy(regraft, path, path.with_name(target), status=2, preexec_fn=obey_permissions)
    path.parent.chmod(0o755)
    assert "cannot write: Permission denied" in done.stderr
    assert contents(path.parent) == before


def signal_at_first_write(folder, number):
    """The kernel sends it, so the test cannot be too early or too late."""

    def apply():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it in the background
        watch = os.open(folder, os.O_RDONLY)
        os.set_inheritable(watch, True)
        fcntl.fcntl(watch, fcntl.F_SETSIG, number)
        fcntl.fcntl(watch, fcntl.F_NOTIFY, fcntl.DN_MODIFY)

    return {"preexec_fn": apply, "close_fds": False}


@pytest.mark.parametrize("weights", ["inline", "external"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing_leaves_the_old_model(regraft, tmp_path, weights, number):
    path = tmp_path / "model.onnx"
    onnx.save(
        weighted_model(size=256), path, save_as_external_data=True, location="model.onnx.data"
    )
    before = contents(tmp_path)
    interrupt = signal_at_first_write(tmp_path, number)
    copy(regraft, path, path, "--weights", weights, status=-number, **interrupt)

    after = contents(tmp_path)
    assert before.items() <= after.items()
    left = [after[name] for name in after.keys() - before.keys()]
    assert [bool(data) for data in left] == ([True] if number == signal.SIGKILL else [])
