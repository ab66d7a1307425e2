import pytest

from coordinator.inputs import InputError, SeedInput, read_seeds, write_export
from deeprel.model.expr import DType, Name, Tensor, call

CALLS = [
    call(Name("torch.sum"), Tensor("uint8", (2,), b"\x00\xff"), (0,), dtype=DType("int32")),
    call(call(Name("torch.nn.Threshold"), float("-inf"), 2**70, note="é"), [None, 1j]),
]


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "seeds.jsonl"
    write_export(path, "torch", CALLS)
    return path


def test_code_is_left_for_the_executor_to_run(tmp_path):
    script = tmp_path / "test_model.py"
    script.write_text("raise SystemExit(")
    assert read_seeds(script) == read_seeds(tmp_path) == SeedInput(trace=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_an_export_reads_back_however_it_was_saved(export, encoding, line_end):
    text = "\n" + export.read_text()
    export.write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_seeds(export) == SeedInput(CALLS)


def test_exports_can_be_joined(export):
    export.write_bytes(export.read_bytes() * 2)
    assert read_seeds(export) == SeedInput(CALLS * 2)


def test_bad_lines_are_counted_and_the_rest_load(export):
    export.write_text(export.read_text() + '{"integer": 1}\n{"unknown": 1}\n{"call": {"fun')
    assert read_seeds(export) == SeedInput(
        CALLS, {"a line that is no call of an API": 1, "a line that is malformed or cut off": 2}
    )


def test_a_newer_export_is_refused(export):
    export.write_text(export.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="format version 2") as error:
        read_seeds(export)
    assert "Upgrade deeprel" in error.value.remedy


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"", "is empty"), (b"a,b\n\xff\x00", "no known format")],
)
def test_other_files_are_refused(tmp_path, content, cause):
    path = tmp_path / "seeds"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_seeds(path)


def test_a_folder_without_seeds_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no Python file"):
        read_seeds(tmp_path)


def test_an_export_that_cannot_be_written_says_so(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_export(tmp_path / "missing" / "seeds.jsonl", "torch", CALLS)
