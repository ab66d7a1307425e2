"""What every service does alike, through `deeprel serve`."""

import contextlib
import http.client
import logging
import os
import socket
import ssl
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
from deeprel.environment import TLS_CA_VARIABLE, TLS_NAME_VARIABLE, TOKEN_VARIABLE
from deeprel.logs import Formatter
from deeprel.v1.executor_pb2 import AdmitRequest
from deeprel.v1.executor_pb2_grpc import ExecutorServiceStub
from tests.coordinator.command import eventually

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
def served(
    service: str, address: str, workdir: Path, token: str = "", *more: str
) -> Iterator[grpc.Channel]:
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
        *more,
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


def is_serving(address: str) -> bool:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        answer = check(health_pb2.HealthCheckRequest(), wait_for_ready=True, timeout=60)
        return answer.status == health_pb2.HealthCheckResponse.SERVING


def test_tls_with_a_plain_port_for_health(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=deeprel"
    files = ["-addext", "subjectAltName=DNS:deeprel", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv(TLS_CA_VARIABLE, str(certificate))
    monkeypatch.setenv(TLS_NAME_VARIABLE, "deeprel")
    address, health, metrics = free_address(), free_address(), free_address()
    tls = (f"--tls-cert={certificate}", f"--tls-key={key}")
    listeners = (f"--health={health}", f"--metrics={metrics}")

    def code(address: str) -> grpc.StatusCode:
        with Client(address, "right") as client, pytest.raises(grpc.RpcError) as error:
            client.campaign()
        return error.value.code()

    with served("coordinator", address, tmp_path, "right", *tls, *listeners):
        assert code(address) is grpc.StatusCode.NOT_FOUND
        assert is_serving(health)
        context = ssl.create_default_context(cafile=certificate)
        context.check_hostname = False
        with contextlib.closing(http.client.HTTPSConnection(metrics, context=context)) as scrape:
            scrape.request("GET", "/metrics", headers={"Authorization": "Bearer right"})
            assert b'code="NOT_FOUND",method="GetCampaign"} 1' in scrape.getresponse().read()
        monkeypatch.setenv(TLS_NAME_VARIABLE, "another")
        assert code(address) is grpc.StatusCode.UNAVAILABLE
        monkeypatch.delenv(TLS_CA_VARIABLE)
        assert code(address) is grpc.StatusCode.UNAVAILABLE
        assert code(health) is grpc.StatusCode.UNIMPLEMENTED


def test_a_running_request_is_finished_after_sigterm(socket_folder: Path, tmp_path: Path) -> None:
    address, health, gate = f"unix:{socket_folder}/socket", free_address(), tmp_path / "gate"
    os.mkfifo(gate)
    script = tmp_path / "seeds.py"
    script.write_text(f"import toy\nopen({str(gate)!r}).read()\ntoy.floor(toy.empty(2))\n")
    options = ["--library=toy", "--workers=1", f"--health={health}", "--drain-seconds=60"]
    command = [DEEPREL, "serve", "executor", f"--listen={address}", "--lifeline", *options]
    variables = {**environment(), "DEEPREL_CACHE": str(tmp_path)}
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, env=variables) as process,
        connect(address) as channel,
    ):
        admit = ExecutorServiceStub(channel).Admit
        answers = admit(AdmitRequest(path=str(script)), wait_for_ready=True, timeout=60)
        # gRPC closes a connection with its last call. A client that pings just then gets a
        # broken pipe in place of the answers, so this call keeps the connection open.
        watch = health_pb2_grpc.HealthStub(channel).Watch(
            health_pb2.HealthCheckRequest(), wait_for_ready=True
        )
        next(watch)
        # This opens once the script has opened the other end.
        with gate.open("w"):
            process.terminate()
            assert eventually(lambda: not is_serving(health))
        assert "toy.floor" in [seed.api for answer in answers for seed in answer.seeds]
        watch.cancel()
        assert process.wait(60) == 0


def test_the_log_hides_secrets(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv(TOKEN_VARIABLE, "long-token")
    record = logging.makeLogRecord({"msg": "long-token at postgresql://me:secret@host/name"})
    assert Formatter("synth", False).format(record).endswith("*** at postgresql://me:***@host/name")
