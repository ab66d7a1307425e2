"""Pair tests per CPU-second of a campaign, beside a bare loop of the same calls."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

DEEPREL = str(Path(sys.executable).with_name("deeprel"))
BARE_SECONDS = 2
QUICK_TWINS = ("layout", "length", "out", "sparse", "precision", "gradient", "backend", "reference")


def bare_loops() -> dict[str, float]:
    """Build an input, call both sides, compare."""
    import torch

    torch.set_num_threads(1)
    pairs: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
        "det": (torch.det, torch.linalg.det),
        "kthvalue": (lambda x: torch.kthvalue(x, 2)[0], lambda x: x.kthvalue(2)[0]),
        "cumsum": (lambda x: torch.cumsum(x, 0), lambda x: x.cumsum(0)),
    }
    rates = {}
    for name, (left, right) in pairs.items():
        tests, started = 0, time.process_time()
        while time.process_time() - started < BARE_SECONDS:
            for _ in range(100):
                x = torch.randn(4, 4)
                tests += torch.equal(left(x.clone()), right(x.clone()))
        rates[name] = tests / (time.process_time() - started)
    return rates


def campaign(api: str, budget: str, options: list[str]) -> tuple[float, int]:
    """The rate, and the peak memory of all its processes, with shared pages counted once."""
    with tempfile.TemporaryDirectory() as workdir:
        settings = ["--api", api, "--budget", budget, "--workers", "2", "--workdir", workdir]
        command = [DEEPREL, "fuzz", "torch", *settings, *options]
        peak = 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                with suppress(psutil.Error):
                    processes = [run, *run.children(recursive=True)]
                    peak = max(peak, sum(process.memory_full_info().pss for process in processes))
                time.sleep(1)
        report = [DEEPREL, "report", "--format", "json", "--workdir", workdir]
        stats = json.loads(subprocess.run(report, capture_output=True, check=True).stdout)["stats"]
    return stats["pair_tests"] / stats["fuzz_cpu_seconds"], peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="40s", help="of each campaign")
    parser.add_argument("--twin", action="append", help="default: all that compile nothing")
    options = parser.parse_args()
    print(f"{'API':10}{'deeprel':>10}{'bare loop':>11}{'ratio':>7}{'peak memory':>13}")
    for name, bare in bare_loops().items():
        extra = [f"--twin={twin}" for twin in options.twin or QUICK_TWINS]
        rate, peak = campaign(f"torch.{name}", options.budget, extra)
        print(f"{name:10}{rate:10,.0f}{bare:11,.0f}{rate / bare:7.0%}{peak / 1e9:10.1f} GB")


if __name__ == "__main__":
    main()
