"""The figures of one campaign, from `deeprel report --format json`."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]

UNREPEATABLE = {"random", "uninitialised", "stateful"}
BROKEN = ("SyntaxError", "NameError", "ImportError", "ModuleNotFoundError")
SCRIPT_SECONDS = 120
SCRIPT_BYTES = 12 << 30


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none"


def is_independent(relation: Json) -> bool:
    """It has agreed by value with something that does not run the API's own kernel."""
    is_outside = relation["origin"] in ("reference", "accuracy", "laws")
    is_outside = is_outside or relation["form"] == "numpy_reference"
    return bool(is_outside and relation["kind"] == "value" and relation["agreed"])


def figures(report: Json) -> dict[str, object]:
    stats = report["stats"]
    covered = [api for api in report["apis"] if api["status"] == "covered"]
    comparable = [a for a in covered if a["returns_tensors"] and not UNREPEATABLE & {*a["traits"]}]
    bugs = [finding for finding in report["findings"] if finding["level"] == "bug"]
    early = [b for b in bugs if b["found_after_seconds"] - stats["uncached_seconds"] <= 300]
    lines = [len(list(filter(None, bug["reproducer"].splitlines()))) for bug in bugs]
    return {
        "APIs covered": share(len(covered), stats["apis"]),
        "checked by value": share(sum(a["value_checked"] for a in comparable), len(comparable)),
        "relations": dict(Counter(relation["kind"] for relation in report["relations"])),
        "APIs with a reference or a law": len(
            {r["source"] for r in report["relations"] if is_independent(r)}
        ),
        "cases": f"{stats['cases']:,}",
        "random cases accepted": share(stats["random_valid_cases"], stats["random_cases"]),
        "random cases distinct": share(stats["random_distinct_cases"], stats["random_cases"]),
        "groups not examined": share(stats["unexamined_groups"], stats["groups"]),
        "bugs": dict(Counter(bug["kind"] for bug in bugs)),
        "bugs by impact": dict(Counter(bug["impact"] for bug in bugs)),
        "of those, in the first 5 minutes": dict(Counter(bug["impact"] for bug in early)),
        "bugs by suite": dict(Counter(bug["suite"] for bug in bugs)),
        "suspects": stats["suspects"],
        "sources that had a batch": share(stats["fuzzed_sources"], stats["sources"]),
        "the workers' seconds": {name: round(s) for name, s in stats["worker_seconds"].items()},
        "median lines of a reproducer": statistics.median(lines or [0]),
    }


def fails(script: str, python: str) -> bool:
    """Whether a reproducer shows its fault. One that is merely broken does not count."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (SCRIPT_BYTES, SCRIPT_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "reproducer.py").write_text(script)
        try:
            run = subprocess.run(
                [python, "-I", "reproducer.py"],
                cwd=folder,
                capture_output=True,
                timeout=SCRIPT_SECONDS,
                preexec_fn=limit,
            )
        except subprocess.TimeoutExpired:
            return False
    return run.returncode != 0 and not any(name.encode() in run.stderr for name in BROKEN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--python", help="also run `bug` reproducers in this interpreter")
    parser.add_argument("--sample", type=int, default=50, help="how many of them")
    options = parser.parse_args()
    report = json.loads(options.report.read_text())
    for name, value in figures(report).items():
        print(f"{name}: {value}")
    if options.python:
        bugs = [finding for finding in report["findings"] if finding["level"] == "bug"]
        drawn = random.Random(0).sample(bugs, min(options.sample, len(bugs)))
        with ThreadPoolExecutor(2) as threads:
            failed = list(threads.map(lambda bug: fails(bug["reproducer"], options.python), drawn))
        for bug in (bug for bug, shown in zip(drawn, failed, strict=True) if not shown):
            print(f"  does not fail: {bug['id']} {bug['title']}")
        print(f"reproducers that fail: {share(sum(failed), len(drawn))}")


if __name__ == "__main__":
    main()
