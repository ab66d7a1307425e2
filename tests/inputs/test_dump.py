import gzip
import io
import tarfile

import bson
import pytest

from coordinator.inputs import InputError, read_seeds
from coordinator.inputs.dump import CALLS_PER_API
from deeprel.model.expr import DType, Name, Tensor, call, tensors_in

TORCH_TENSOR = {"shape": [2, 3], "dtype": "torch.float32"}
X = Tensor("float32", (2, 3))


def collection(*records):
    return b"".join(bson.encode({"_id": bson.ObjectId(), **record}) for record in records)


def tarball(path, files, mode="w:xz"):
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def read(folder, api, *records):
    (folder / f"{api}.bson").write_bytes(collection(*records))
    return read_seeds(folder)


@pytest.mark.parametrize(
    ("api", "record", "expected"),
    [
        (
            "torch.sum",
            {"parameter:1": [0], "parameter:0": TORCH_TENSOR, "dtype": "torch.int32"},
            call(Name("torch.sum"), X, [0], dtype=DType("int32")),
        ),
        (
            "torch.Tensor.to",
            {"parameter:0": "torchdtype", "_input_tensor": TORCH_TENSOR, "output_signature": 1},
            call(Name("torch.Tensor.to"), X, DType("float32")),
        ),
        (
            "torch.nn.Linear",
            {"parameter:0": bson.Int64(3), "bias": False, "input_signature": [TORCH_TENSOR]},
            call(call(Name("torch.nn.Linear"), 3, bias=False), X),
        ),
        (
            "tf.keras.layers.Dense",
            {"dtype": "float32", "init": {"type": "tf_object"}, "input_signature": None},
            call(Name("tf.keras.layers.Dense"), dtype="float32"),
        ),
        (
            "tf.cast",
            {
                "parameter:0": {"type": "KerasTensor", "shape": [None, 3], "dtype": "tf.float32"},
                "parameter:1": {"type": "DType", "value": "int8"},
            },
            call(Name("tf.cast"), X, DType("int8")),
        ),
        (
            "tf.abs",
            {"parameter:0": {"type": "nparray", "shape": [10**9, 10**9], "dtype": "np.int64"}},
            call(Name("tf.abs"), Tensor("int64", (10**9, 10**9))),
        ),
    ],
)
def test_a_record_becomes_a_literal_call(tmp_path, api, record, expected):
    result = read(tmp_path, api, record)
    assert (result.calls, result.rejected, result.trace) == ([expected], {}, False)


def test_unusable_records_are_counted_and_the_rest_load(tmp_path):
    opaque = {"parameter:0": {"type": "other", "value": "<class 'function'>"}}
    odd_dtype = {"parameter:0": {"shape": None, "dtype": "[Tensor,Tensor]"}}
    result = read(tmp_path, "tf.f", opaque, {"parameter:1": 1}, odd_dtype, opaque, {"x": 1})
    assert result.calls == [call(Name("tf.f"), x=1)]
    assert result.rejected == {
        "an argument of which only the type was recorded": 2,
        "a gap among the positional arguments": 1,
        "an unknown dtype": 1,
    }


def test_many_calls_are_thinned_to_distinct_varied_and_small_ones(tmp_path):
    alike = [{"x": {"shape": [n], "dtype": "torch.float32"}} for n in range(400, 0, -1)]
    rare = {"x": {"shape": [9999], "dtype": "torch.int8"}}
    result = read(tmp_path, "torch.abs", *alike, *alike, rare)
    sizes = sorted(tensors_in(found)[0].size for found in result.calls)
    assert sizes == [*range(1, CALLS_PER_API), 9999]


def test_a_truncated_file_keeps_its_whole_records(tmp_path):
    (tmp_path / "tf.f.bson").write_bytes(collection({"x": 1}, {"x": 2})[:-3])
    result = read_seeds(tmp_path)
    assert result.calls == [call(Name("tf.f"), x=1)]
    assert "tf.f.bson is cut off" in result.warnings[0]


def test_a_dump_made_with_gzip(tmp_path):
    (tmp_path / "tf.f.bson.gz").write_bytes(gzip.compress(collection({"x": 1})))
    assert read_seeds(tmp_path).calls == [call(Name("tf.f"), x=1)]


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tarball_is_read_without_extracting_it(tmp_path, mode):
    files = {
        "../tf/tf.f.bson": collection({"x": 1}),
        "tf/argVS.bson": collection({"x": 2}),
        "tf/._tf.f.bson": b"a resource fork",
        "tf/tf.f.metadata.json": b"{}",
    }
    path = tarball(tmp_path / "dump", files, mode)
    result = read_seeds(path)
    assert (result.calls, result.warnings) == ([call(Name("tf.f"), x=1)], [])
    assert list(tmp_path.iterdir()) == [path]


def test_a_truncated_tarball_keeps_what_came_before(tmp_path):
    rest = collection(*({"x": n} for n in range(5000)))
    files = {"tf.a.bson": collection({"x": 1}), "tf.b.bson": rest}
    path = tarball(tmp_path / "dump.tar.gz", files, "w:gz")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = read_seeds(path)
    assert result.calls[0] == call(Name("tf.a"), x=1)
    assert len(result.calls) > 1
    assert any("cut off" in warning for warning in result.warnings)


def test_a_tarball_cut_before_its_first_record_is_only_a_warning(tmp_path):
    path = tarball(tmp_path / "dump.tar.xz", {"tf.a.bson": collection({"x": 1})})
    path.write_bytes(path.read_bytes()[:20])
    result = read_seeds(path)
    assert (result.calls, result.warnings) == (
        [],
        [f"{path} is cut off or damaged; it gave no call."],
    )


def test_a_tarball_of_something_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no call"):
        read_seeds(tarball(tmp_path / "notes.tar.xz", {"notes.txt": b"hello"}))
