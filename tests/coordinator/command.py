"""Runs the real `deeprel` command, with all four services, on the toy library."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
DEEPREL = str(Path(sys.executable).with_name("deeprel"))
PATIENCE_SECONDS = 300
# Root may write anywhere, unless it gives that right up.
WITHOUT_PRIVILEGES = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
)


class Command:
    """Each has a workdir and a TMPDIR of its own. The latter marks all of its processes."""

    def __init__(self, workdir: Path, temporary: Path, cache: Path) -> None:
        self.workdir = workdir
        self.temporary = temporary
        self.prefix: list[str] = []
        self.environment = {
            **os.environ,
            "DEEPREL_ADAPTER_PATH": str(FIXTURES / "adapters"),
            "DEEPREL_CACHE": str(cache),
            "PYTHONPATH": os.pathsep.join(map(str, (FIXTURES / "site", FIXTURES.parent.parent))),
            "TMPDIR": str(temporary),
        }

    def run(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        with self.started(*arguments) as process:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == status, errors
        assert "Traceback" not in errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    @contextlib.contextmanager
    def started(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(
            [*self.prefix, DEEPREL, *arguments, f"--workdir={self.workdir}"],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def refusal(self, *arguments: str) -> str:
        """The one message with which the command turns its input down."""
        run = self.run(*arguments, status=2)
        (message,) = [line for line in run.stderr.splitlines() if line.startswith("deeprel: ")]
        assert run.stdout == ""
        assert self.processes() == []
        return message

    def report(self) -> Any:
        return json.loads(self.run("report", "--format=json").stdout)

    def processes(self) -> list[psutil.Process]:
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("TMPDIR", "").startswith(str(self.temporary))
        ]

    def leftovers(self) -> list[Path]:
        """Our temporary files. Loading the sentence model also leaves a cache of PyTorch's."""
        return list(self.temporary.glob("deeprel*"))

    def service(self, package: str) -> psutil.Process:
        (found,) = [process for process in self.processes() if package in process.cmdline()[:4]]
        return found


def read_until_a_bug(process: subprocess.Popen[str]) -> str:
    """Follows the progress to the first bug that is announced, and returns its id."""
    lines = []
    for line in process.stderr:
        if line.startswith("found "):
            return line.split()[1]
        lines.append(line)
    raise AssertionError("".join(lines))


def eventually(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS / 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()
