"""Runs the real command for the other benchmarks, and watches it from outside."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

DEEPREL = str(Path(sys.executable).with_name("deeprel"))
_SAMPLE_SECONDS = 2


@dataclass
class Run:
    report: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    # Seconds since the start, with the memory of all its processes. Shared pages count once.
    memory: list[tuple[float, int]] = field(default_factory=list)

    @property
    def stats(self) -> dict[str, Any]:
        return dict(self.report["stats"])

    @property
    def peak_gigabytes(self) -> float:
        return max(size for _, size in self.memory) / 1e9


def fuzz(library: str, workdir: str, *options: str) -> Run:
    command = [DEEPREL, "fuzz", library, "--workdir", workdir, *options]
    run, started = Run(), time.monotonic()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                size = sum(member.memory_full_info().pss for member in tree)
                run.memory.append((time.monotonic() - started, size))
            with suppress(psutil.TimeoutExpired):
                process.wait(_SAMPLE_SECONDS)
    run.seconds = time.monotonic() - started
    report = [DEEPREL, "report", "--format", "json", "--workdir", workdir]
    run.report = json.loads(subprocess.run(report, capture_output=True, check=True).stdout)
    return run
