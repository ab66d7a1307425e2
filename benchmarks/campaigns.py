"""Runs the real command for the other benchmarks, and watches it from outside."""

import argparse
import json
import math
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

DEEPREL = str(Path(sys.executable).with_name("deeprel"))
Json = dict[str, Any]
FIRST_PASS_OVER = r"\] (round [2-9]|fuzzing)"

# Adding up shared pages takes a tenth of a second.
_SAMPLE_SECONDS = 10
_POLL_SECONDS = 0.1
_CASES = re.compile(r"([\d,]+) cases? \(")


@dataclass
class Run:
    """Each series has the seconds since the command began, and a value."""

    report: Json = field(default_factory=dict)
    seconds: float = 0.0
    progress: list[tuple[float, str]] = field(default_factory=list)
    # Of all its processes. Shared pages count once.
    memory: list[tuple[float, int]] = field(default_factory=list)
    cpu_seconds: list[tuple[float, float]] = field(default_factory=list)
    store: list[tuple[float, int]] = field(default_factory=list)

    @property
    def stats(self) -> Json:
        return dict(self.report["stats"])

    @property
    def peak_gigabytes(self) -> float:
        return max(size for _, size in self.memory) / 1e9

    @property
    def cases(self) -> list[tuple[float, int]]:
        found = ((seconds, _CASES.search(line)) for seconds, line in self.progress)
        return [(seconds, int(match[1].replace(",", ""))) for seconds, match in found if match]

    @property
    def first_pass_seconds(self) -> float:
        """When every source that had a seed had had a batch. NaN if that never came."""
        return self.first_line(FIRST_PASS_OVER)

    def first_line(self, pattern: str) -> float:
        """When it was on the screen."""
        shown = (seconds for seconds, line in self.progress if re.search(pattern, line))
        return next(shown, float("nan"))


def fuzz(
    library: str, workdir: Path, *options: str, suites: Sequence[str] = ("calls",), until: str = ""
) -> Run:
    """Stops early at a line of progress that matches `until`.

    A workdir that holds the same run already is only read, so benchmarks can share one.
    """
    options = (*(f"--suite={suite}" for suite in suites), *options)
    command = [DEEPREL, "fuzz", library, f"--workdir={workdir}", *options]
    record = workdir / "run.json"
    if record.exists() and (kept := json.loads(record.read_text())).pop("options") == [*options]:
        return Run(**kept)
    workdir.mkdir(parents=True, exist_ok=True)
    run = _watched([*command, "--fresh"], workdir, until)
    report = [DEEPREL, "report", "--format=json", f"--workdir={workdir}"]
    run.report = json.loads(subprocess.run(report, capture_output=True, check=True).stdout)
    record.write_text(json.dumps({"options": options, **asdict(run)}))
    return run


def add_keep_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, help="a folder for the workdirs, to use them again")


@contextmanager
def workdirs(keep: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        yield keep or Path(temporary)


def _watched(command: list[str], workdir: Path, until: str) -> Run:
    run, started, log = Run(), time.monotonic(), workdir / "progress.log"
    stopped = False
    with (
        log.open("w") as written,
        log.open() as lines,
        psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=written) as process,
    ):
        while process.poll() is None:
            time.sleep(_POLL_SECONDS)
            run.seconds = time.monotonic() - started
            run.progress += [(run.seconds, line) for line in lines.readlines()]
            if until and not stopped and not math.isnan(run.first_line(until)):
                process.send_signal(signal.SIGINT)
                stopped = True
            if run.seconds > len(run.memory) * _SAMPLE_SECONDS:
                memory, cpu_seconds = _usage(process)
                run.memory.append((run.seconds, memory))
                # As the services end, their time leaves the sum.
                earlier = run.cpu_seconds[-1][1] if run.cpu_seconds else 0.0
                run.cpu_seconds.append((run.seconds, max(cpu_seconds, earlier)))
                with suppress(OSError):
                    size = sum(file.stat().st_size for file in workdir.glob("deeprel.db*"))
                    run.store.append((run.seconds, size))
        if process.returncode and not stopped:
            sys.exit(f"The campaign failed:\n{log.read_text()[-2000:]}")
    return run


def _usage(process: psutil.Process) -> tuple[int, float]:
    size, seconds = 0, 0.0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                # User and system time: its own, and that of its children that have ended.
                seconds += sum(member.cpu_times()[:4])
                size += member.memory_full_info().pss
    return size, seconds
