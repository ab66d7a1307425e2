"""The matcher as a process, with the real model."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import psutil
import pytest

from deeprel.channel import connect
from deeprel.v1 import matcher_pb2 as pb
from deeprel.v1 import matcher_pb2_grpc
from matcher_svc import embed_process
from matcher_svc.embedder import DEFAULT_MODEL, Embedder
from matcher_svc.errors import StoreUnavailable
from matcher_svc.index import Index
from tests.matcher.qdrant_server import KEY, QdrantServer

CATALOG = [
    pb.ApiText(name=name, parameters=parameters.split(), summary=summary)
    for name, parameters, summary in [
        ("lib.det", "input", "Computes the determinant of a square matrix."),
        ("lib.volume", "a", "Returns the determinant of the given matrix."),
        ("lib.AvgPool3d", "kernel_size stride", "Averages over windows."),
        ("lib.avg_pooling3d", "kernel_size strides", ""),
        ("lib.save", "file", "Writes an object to disk."),
        ("blank", "", ""),
        ("void", "", " "),
    ]
]
BUILD = pb.BuildIndexRequest(apis=CATALOG)


@contextlib.contextmanager
def matcher(cache, *options, **variables):
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/matcher"
        command = [sys.executable, "-m", "matcher_svc", "--listen", address, "--lifeline", *options]
        environment = {**os.environ, "DEEPREL_CACHE": str(cache), **variables}
        process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
        with process, connect(address) as channel:
            grpc.channel_ready_future(channel).result(60)
            yield matcher_pb2_grpc.MatcherServiceStub(channel), psutil.Process(process.pid)


def match(stub, index, api, top_k=3):
    response = stub.Match(pb.MatchRequest(index=index, api=api, top_k=top_k))
    return [(neighbour.api, neighbour.similarity) for neighbour in response.neighbours]


def refusal(function, *arguments):
    with pytest.raises(grpc.RpcError) as error:
        function(*arguments)
    return error.value.code(), error.value.details()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with matcher(cache) as (stub, _):
        response = stub.BuildIndex(BUILD)
        assert not response.cached
        yield stub, response.index, cache


@pytest.fixture
def no_model(tmp_path):
    return {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}


def test_apis_are_near_by_summary_or_by_signature(built):
    stub, index, _ = built
    by_summary = match(stub, index, "lib.det")
    assert by_summary[0][0] == "lib.volume"
    assert by_summary[0][1] > 0.7 > by_summary[1][1]
    assert match(stub, index, "lib.avg_pooling3d", 1) == [("lib.AvgPool3d", 1.0)]


def test_empty_summaries_are_not_alike(built):
    stub, index, _ = built
    assert match(stub, index, "blank") == []


def test_unknown_indexes_and_apis_are_told_apart(built):
    stub, index, _ = built
    assert refusal(match, stub, "old", "lib.det")[0] is grpc.StatusCode.NOT_FOUND
    assert refusal(match, stub, index, "lib.nothing")[0] is grpc.StatusCode.INVALID_ARGUMENT


def test_a_warm_start_loads_neither_the_model_nor_qdrant(built, no_model):
    stub, index, cache = built
    expected = match(stub, index, "lib.det")
    with matcher(cache, **no_model) as (warm, process):
        response = warm.BuildIndex(pb.BuildIndexRequest(apis=CATALOG[::-1]))
        assert (response.index, response.cached) == (index, True)
        assert match(warm, index, "lib.det") == expected
        assert match(warm, index, "lib.det", 2) == expected[:2]
        assert not any("numpy" in region.path for region in process.memory_maps())


def test_known_sentences_need_no_model_and_damaged_caches_are_rebuilt(built, no_model, tmp_path):
    stub, index, cache = built
    expected = match(stub, index, "lib.det")
    copy = shutil.copytree(cache, tmp_path / "copy")
    for file in (copy / "matcher" / index).iterdir():
        file.write_bytes(file.read_bytes()[:20])
    with matcher(copy, **no_model) as (other, _):
        assert match(other, other.BuildIndex(BUILD).index, "lib.det") == expected
        smaller = other.BuildIndex(pb.BuildIndexRequest(apis=CATALOG[:2]))
        assert not smaller.cached
        assert match(other, smaller.index, "lib.det") == expected[:1]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DEFAULT_MODEL, "has not been downloaded"),
        ("./no/such/folder", "no such folder"),
        (str(Path(__file__).parent), "config.json"),
    ],
    ids=["offline", "missing folder", "wrong folder"],
)
def test_a_model_that_cannot_be_had_gets_one_clear_message(model, cause, no_model, tmp_path):
    with matcher(tmp_path, "--model", model, **no_model) as (stub, _):
        code, message = refusal(stub.BuildIndex, BUILD)
    assert code is grpc.StatusCode.FAILED_PRECONDITION
    assert model in message and cause in message and "--model" in message
    assert "\n" not in message


def test_a_qdrant_server_that_is_down_gets_one_clear_message(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with matcher(tmp_path, "--qdrant-url", url, no_proxy="*") as (stub, _):
            code, message = refusal(stub.BuildIndex, pb.BuildIndexRequest(apis=CATALOG[-2:]))
    assert code is grpc.StatusCode.FAILED_PRECONDITION
    assert url in message and "--qdrant-url" in message


@pytest.fixture
def qdrant():
    with QdrantServer() as server:
        yield server
        server.shutdown()


def test_a_qdrant_server_gives_the_same_neighbours_through_restarts_of_either(
    built, qdrant, tmp_path
):
    stub, index, cache = built
    expected = {api.name: match(stub, index, api.name) for api in CATALOG}
    uploads = []
    for start in range(3):
        # Like a new pod, it remembers no neighbours.
        own = shutil.copytree(cache, tmp_path / str(start), ignore=shutil.ignore_patterns(index))
        variables = {"QDRANT_API_KEY": KEY, "no_proxy": "*"}
        with matcher(own, "--qdrant-url", qdrant.url, **variables) as (remote, _):
            assert remote.BuildIndex(BUILD).index == index
            uploads.append(qdrant.uploaded)
            if start == 2:
                qdrant.points.clear()
                assert refusal(match, remote, index, "lib.det")[0] is grpc.StatusCode.NOT_FOUND
                remote.BuildIndex(BUILD)
            for api, neighbours in expected.items():
                assert dict(match(remote, index, api)) == pytest.approx(dict(neighbours), abs=2e-5)
    assert uploads == [qdrant.uploaded / 2] * 3


def test_a_wrong_qdrant_key_is_not_repeated(qdrant, tmp_path, monkeypatch):
    for name, value in {
        "QDRANT_API_KEY": "not-the-key",
        "no_proxy": "*",
        "DEEPREL_CACHE": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(StoreUnavailable, match="401") as error:
        Index(CATALOG[-2:], Embedder(DEFAULT_MODEL), qdrant.url).build()
    assert "not-the-key" not in str(error.value)


def test_catalogs_without_summaries_need_no_model(no_model, tmp_path):
    with matcher(tmp_path, **no_model) as (stub, _):
        assert stub.BuildIndex(pb.BuildIndexRequest()).index
        index = stub.BuildIndex(pb.BuildIndexRequest(apis=CATALOG[-2:])).index
        assert match(stub, index, "void") == []


def test_the_embedding_process_gives_up_when_the_service_is_gone():
    command = [sys.executable, "-P", embed_process.__file__, DEFAULT_MODEL]
    ended = subprocess.run(command, input=b'["A sentence."]\n', capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (1, b"", b"")
