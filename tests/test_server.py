"""What every service does alike, through `deeprel serve`."""

import contextlib
import os
import socket
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from coordinator.store.database import open_for_writing
from deeprel.channel import connect
from deeprel.client import Client
from deeprel.environment import TOKEN_VARIABLE

DEEPREL = Path(sys.executable).with_name("deeprel")
FIXTURES = Path(__file__).resolve().parent / "fixtures"


def environment(token: str = "") -> dict[str, str]:
    return {
        **os.environ,
        TOKEN_VARIABLE: token,
        "DEEPREL_ADAPTER_PATH": str(FIXTURES / "adapters"),
        "PYTHONPATH": os.pathsep.join((str(FIXTURES.parent.parent), str(FIXTURES / "site"))),
    }


@contextlib.contextmanager
def served(service: str, address: str, workdir: Path, token: str = "") -> Iterator[grpc.Channel]:
    """Yields a channel without the token, once the service says that it is healthy."""
    options = {"coordinator": [f"--workdir={workdir}"], "executor": ["--library=toy"]}
    if service == "coordinator":
        open_for_writing(workdir).dispose()
    command = [
        DEEPREL,
        "serve",
        service,
        "--listen",
        address,
        "--lifeline",
        *options.get(service, []),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(token)) as process:
        with connect(address, token="") as channel:
            request = health_pb2.HealthCheckRequest(service=f"deeprel.v1.{service.title()}Service")
            health = health_pb2_grpc.HealthStub(channel).Check(
                request, wait_for_ready=True, timeout=60
            )
            assert health.status == health_pb2.HealthCheckResponse.SERVING
            yield channel
        process.stdin.close()
        assert process.wait(60) == 0


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("service", ["coordinator", "matcher", "synth", "executor"])
def test_health_reflection_and_lifeline(service: str, socket_folder: Path, tmp_path: Path) -> None:
    with served(service, f"unix:{socket_folder}/socket", tmp_path) as channel:
        services = ProtoReflectionDescriptorDatabase(channel).get_services()
        assert f"deeprel.v1.{service.title()}Service" in services
        assert stat.S_IMODE((socket_folder / "socket").stat().st_mode) & 0o077 == 0


def test_only_health_answers_without_the_token(tmp_path: Path) -> None:
    address = free_address()

    def codes(token: str) -> set[grpc.StatusCode]:
        with Client(address, token) as client:
            found = set()
            for request in (client.campaign, lambda: list(client.watch())):
                with pytest.raises(grpc.RpcError) as error:
                    request()
                found.add(error.value.code())
            return found

    with served("coordinator", address, tmp_path, token="right") as channel:
        assert codes("") == codes("wrong") == {grpc.StatusCode.UNAUTHENTICATED}
        assert codes("right") == {grpc.StatusCode.NOT_FOUND}
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            ProtoReflectionDescriptorDatabase(channel).get_services()


def test_tcp_without_a_token_is_refused() -> None:
    command = [DEEPREL, "serve", "synth", "--listen", free_address()]
    run = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert run.returncode == 2
    assert f"needs a token: set {TOKEN_VARIABLE}" in run.stderr
