"""How soon `scripts/demo` shows a wrong result, and how much of a short budget goes to cases."""

import argparse
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from campaigns import fuzz, workdirs

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
WRONG_RESULT = re.compile(r"found \w+ +bug +value .*\[high impact\]")
# Not verifying relations, nor examining what was found.
ON_CASES = ("fuzz", "slow", "programs", "accuracy", "laws")
WORKERS = 2


def time_the_demo(workdir: Path) -> None:
    subprocess.run([SCRIPTS / "install", "torch"], check=True)
    started = time.monotonic()
    command = [str(SCRIPTS / "demo"), f"--workdir={workdir}"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as demo:
        assert demo.stderr
        line = next(filter(WRONG_RESULT.search, demo.stderr), "it found no such result\n")
        print(f"the demo, on an empty cache, after {time.monotonic() - started:.0f} s: {line}")
        demo.send_signal(signal.SIGINT)
        demo.communicate()


def time_one_api(workdir: Path) -> None:
    options = "--api=torch.mul", "--budget=30s", f"--workers={WORKERS}"
    spent = fuzz("torch", workdir, *options, suites=()).stats["worker_seconds"]
    on_cases = sum(spent.get(kind, 0) for kind in ON_CASES) / WORKERS
    print(f"torch.mul for 30 s, on a warm cache: each worker spends {on_cases:.1f} s on cases")
    print({kind: round(seconds / WORKERS, 1) for kind, seconds in spent.items()})


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with workdirs() as folder:
        os.environ["DEEPREL_CACHE"] = str(folder / "cache")
        time_the_demo(folder / "demo")
        time_one_api(folder / "mul")


if __name__ == "__main__":
    main()
