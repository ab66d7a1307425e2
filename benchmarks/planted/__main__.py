"""Plants random faults in torch's CPU kernels, fuzzes the APIs above them, and counts exactly.

A fault has `fired` if the campaign met its trigger. It was `seen` if the two sides of a relation
differed with it and agree without it. It was `reported` if a finding's script fails with it and
passes without it. Needs torch 2.9 or later.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.planted import faults
from benchmarks.planted.campaign import ROOT, Campaigns, build_interpreter, split
from benchmarks.planted.counts import Result, summary


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.planted", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="of the draw and of the campaigns")
    add("--count", type=int, default=100, help="faults to draw")
    add("--only", default="", metavar="FAULT_ID", help="just this fault of that seed")
    add("--cases", type=int, default=1000, help="for each API")
    add("--compiled", action="store_true", help="with the compiled twin, which is far slower")
    add("--whole", metavar="BUDGET", help="instead, one default campaign on the whole library")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="campaigns at once")
    add("--deeprel", type=Path, default=ROOT, metavar="PATH", help="the checkout to measure")
    add("--keep", type=Path, metavar="DIR", help="for the interpreter, workdirs and reports")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        measure(args, folder)


def measure(args: argparse.Namespace, folder: Path) -> None:
    started, listed = time.monotonic(), folder / "faults.json"
    draw = [str(args.seed), str(args.count), args.only.partition(":")[0], str(listed)]
    subprocess.run([sys.executable, "-m", "benchmarks.planted.draw", *draw], cwd=ROOT, check=True)
    groups = split([fault for fault in faults.load(listed) if fault.id.startswith(args.only)])
    if not groups:
        sys.exit("No fault was drawn. --only takes an id that a run with the same --seed printed.")
    campaigns = Campaigns(build_interpreter(folder / "planted-python"), args.deeprel.resolve())
    options = [f"--cases={args.cases}", f"--seed={args.seed}", "--workers=1"]
    options += [f"--suite={suite}" for suite in ("calls", "accuracy", "laws")]
    if args.whole:
        # A fault in an operator that nearly every call runs would spoil all the others' cases.
        groups = [[fault for group in groups for fault in group if not fault.is_common]]
        options = [f"--budget={args.whole}", f"--seed={args.seed}"]
    elif not args.compiled:
        options += [f"--twin={twin}" for twin in campaigns.quick_twins()]

    def run(number: int, group: list[faults.Fault]) -> list[Result]:
        apis = () if args.whole else dict.fromkeys(f"--api={a}" for f in group for a in f.apis)
        results = campaigns.run(group, folder / f"campaign-{number}", [*options, *apis])
        names = " ".join(fault.operator for fault in group)
        print(f"{time.monotonic() - started:.0f} s: campaign-{number}: {names}", file=sys.stderr)
        return results

    with ThreadPoolExecutor(args.jobs) as pool:
        results = [result for part in pool.map(run, range(len(groups)), groups) for result in part]
    print(*summary(results), sep="\n")
    how = "with" if args.compiled else "without"
    each = f"{args.cases} cases for each API, {how} the compiled twin"
    effort = f"the whole library for {args.whole}" if args.whole else each
    print(
        f"Seed {args.seed}, {len(groups)} campaigns, {effort}, {time.monotonic() - started:.0f} s"
    )


if __name__ == "__main__":
    main()
