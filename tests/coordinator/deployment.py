"""The four services as separate processes on loopback, with a token, to be killed and restarted."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Self

import grpc

from deeprel.channel import connect
from deeprel.client import Client
from tests.coordinator.command import DEEPREL, FIXTURES, PATIENCE_SECONDS

TOKEN = "the-right-token"
ROOT = FIXTURES.parent.parent


class Ports:
    """Each stays bound, so that nothing else is given it while its service is down."""

    def __init__(self) -> None:
        self._held: list[socket.socket] = []

    def take(self) -> str:
        self._held.append(socket.socket())
        self._held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held[-1].bind(("127.0.0.1", 0))
        return f"127.0.0.1:{self._held[-1].getsockname()[1]}"

    def close(self) -> None:
        for held in self._held:
            held.close()


class Deployment:
    """The target `toy` has the executors a and b, and the target `other` has c."""

    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder = folder
        self._ports = Ports()
        names = ("coordinator", "matcher", "synth", "a", "b", "c", "metrics")
        self.addresses = at = {name: self._ports.take() for name in names}
        self.environment = {
            **os.environ,
            "DEEPREL_ADAPTER_PATH": str(FIXTURES / "adapters"),
            "DEEPREL_CACHE": str(cache),
            "DEEPREL_SERVER": at["coordinator"],
            "DEEPREL_TOKEN": TOKEN,
            "PYTHONPATH": os.pathsep.join((str(ROOT), str(FIXTURES / "site"))),
            "TMPDIR": str(folder),
        }
        executor = ["executor_svc", "--library=toy", "--workers=1", "--drain-seconds=60"]
        self._arguments = {
            **dict.fromkeys("abc", executor),
            "matcher": ["matcher_svc"],
            "synth": ["synth_svc"],
            "coordinator": [
                "coordinator",
                *(f"--workdir={folder}", f"--metrics={at['metrics']}", "--drain-seconds=60"),
                *(f"--matcher={at['matcher']}", f"--synth={at['synth']}"),
                *(f"--executor=toy={at['a']},{at['b']}", f"--executor=other={at['c']}"),
            ],
        }
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.start(*self._arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill(*self.processes)
        self._ports.close()

    def start(self, *names: str) -> None:
        for name in names:
            listen = [f"--listen={self.addresses[name]}", "--lifeline", "--log-format=json"]
            with (self.folder / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    [sys.executable, "-P", "-m", *self._arguments[name], *listen],
                    stdin=subprocess.PIPE,
                    stderr=log,
                    env=self.environment,
                )

    def wait_for(self, *names: str) -> None:
        for name in names:
            with connect(self.addresses[name]) as channel:
                grpc.channel_ready_future(channel).result(PATIENCE_SECONDS)

    def kill(self, *names: str) -> None:
        for name in names:
            with self.processes.pop(name) as process:
                process.kill()

    def terminate(self, name: str) -> None:
        with self.processes.pop(name) as process:
            process.terminate()
            assert process.wait(PATIENCE_SECONDS) == 0

    def client(self) -> Client:
        self.wait_for("coordinator")
        return Client(self.addresses["coordinator"], TOKEN, patience=PATIENCE_SECONDS)

    def run(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs the `deeprel` command, in a folder that has no store."""
        run = subprocess.run(
            [DEEPREL, *arguments],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert run.returncode == status, run.stderr
        return run
