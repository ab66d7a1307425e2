"""Pair tests per CPU-second of a campaign, beside a bare loop of the same calls."""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from campaigns import fuzz, workdirs

from coordinator.cli.local import local_coordinator
from coordinator.store.database import FILE_NAME
from deeprel.model import codec
from deeprel.model.api import Api, Seed
from deeprel.model.jobs import FuzzRequest
from deeprel.model.relation import Relation
from deeprel.wire import from_proto


def bare_rates(library: str, workdir: Path, sources: list[str]) -> dict[str, float]:
    with local_coordinator(workdir, "") as client:
        requests = [
            FuzzRequest(
                from_proto(entry.api, Api),
                tuple(from_proto(seed, Seed) for seed in entry.seeds),
                relations=tuple(
                    from_proto(relation, Relation)
                    for relation in client.relations(api=name)
                    if relation.source == entry.api.name
                ),
            )
            for name in sources
            for entry in client.seeds(api=name)
        ]
    (workdir / "requests").write_text(codec.dumps(requests))
    command = [
        sys.executable,
        Path(__file__).resolve().with_name("bare_loop.py"),
        library,
        "requests",
    ]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=workdir, env=os.environ | threads, capture_output=True, check=True
    )
    lines = (line for line in done.stdout.splitlines() if line.startswith(b'["'))
    return {name: rate for name, rate in map(json.loads, lines) if rate}


def fuzzing_seconds(workdir: Path) -> dict[str, float]:
    with closing(sqlite3.connect(workdir / FILE_NAME)) as store:
        return dict(store.execute("SELECT name, seconds FROM sources"))


def covered_apis(library: str) -> list[str]:
    with workdirs() as workdir:
        apis = fuzz(library, workdir, "--budget=15s").report["apis"]
    return sorted(a["name"] for a in apis if a["status"] == "covered" and not a["round"])


def measure(label: str, library: str, sources: list[str], budget: str) -> None:
    with workdirs() as workdir:
        options = [f"--budget={budget}", "--workers=2", *(f"--api={name}" for name in sources)]
        run = fuzz(library, workdir, *options)
        rates, shares = bare_rates(library, workdir, sources), fuzzing_seconds(workdir)
    stats = run.stats
    rate = stats["pair_tests"] / stats["fuzz_cpu_seconds"]
    # What the bare loop would do if it divided its time among the sources as the campaign did.
    bare = statistics.fmean(rates.values(), [shares[name] for name in rates])
    valid = stats["valid_cases"] / stats["cases"]
    distinct = stats["random_distinct_cases"] / stats["random_cases"]
    print(
        f"{label:16}{rate:9,.0f}{bare:11,.0f}{rate / bare:7.0%}{valid:7.0%}{distinct:10.0%}"
        f"{run.peak_gigabytes:6.1f} GB" + f"  ({len(rates)} bare loops ended)" * (len(sources) > 1),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=("torch", "tensorflow", "jax"))
    parser.add_argument("--api", action="append", default=[], help="also measure this one alone")
    parser.add_argument("--budget", default="25s", help="for each named API")
    parser.add_argument("--random", type=int, default=50, help="how many APIs to draw")
    parser.add_argument("--random-budget", default="60s", help="for all of those")
    options = parser.parse_args()
    print(f"{'':18}deeprel  bare loop  ratio  valid  distinct   memory")
    for name in options.api:
        measure(name, options.library, [name], options.budget)
    if options.random:
        drawn = random.Random(0).sample(covered_apis(options.library), options.random)
        measure(f"{options.random} random", options.library, drawn, options.random_budget)


if __name__ == "__main__":
    main()
