"""The paper's table, or its study of K and of iterations."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from campaigns import Json, Run, add_keep_option, fuzz, workdirs
from matplotlib import pyplot

STUDIED_K = (5, 10, 15, 20)
ROUNDS = range(11)


def covered_by_round(report: Json) -> list[int]:
    rounds = [api["round"] for api in report["apis"] if api["status"] == "covered"]
    return [sum(first <= last for first in rounds) for last in ROUNDS]


def pairs(report: Json) -> dict[frozenset[str], str]:
    """The paper counts a pair once, whichever is the source."""
    relations = sorted(report["relations"], key=lambda relation: relation["kind"])
    return {frozenset((r["source"], r["partner"])): r["kind"] for r in relations}


def table(run: Run, listed: set[str]) -> dict[str, object]:
    report = run.report
    covered = {api["name"]: api["round"] for api in report["apis"] if api["status"] == "covered"}
    seeded = {name for name, first in covered.items() if not first}
    aliases = {name for api in report["apis"] if api["name"] in covered for name in api["aliases"]}
    by_seeds = Counter(len(pair & seeded) for pair in pairs(report))
    return {
        "seeded": len(seeded),
        "covered": len(covered),
        **({"covered, of the listed names": len(listed & {*covered, *aliases})} if listed else {}),
        "relations": dict(Counter(pairs(report).values())),
        "from templates": sum(r["origin"] == "template" for r in report["relations"]),
        "with two, one and no seeded API": [by_seeds[2], by_seeds[1], by_seeds[0]],
        "cases": f"{run.stats['cases']:,}",
        "groups of disagreements": run.stats["groups"],
        "findings": dict(Counter(finding["kind"] for finding in report["findings"])),
        "minutes": round(run.seconds / 60, 1),
        "minutes of processor time": round(run.cpu_seconds[-1][1] / 60, 1),
    }


def plot(runs: dict[int, Run], path: Path) -> None:
    _, (by_round, *by_k) = pyplot.subplots(1, 4, figsize=(15, 3.2), layout="constrained")
    for k, run in runs.items():
        by_round.plot(ROUNDS, covered_by_round(run.report), marker=".", label=f"K = {k}")
    by_round.set(xlabel="iteration", title="APIs covered")
    by_round.legend()
    series = {
        "relations": [len(pairs(run.report)) for run in runs.values()],
        "groups of disagreements": [run.stats["groups"] for run in runs.values()],
        "seconds": [run.seconds for run in runs.values()],
    }
    for panel, (title, values) in zip(by_k, series.items(), strict=True):
        panel.plot(list(runs), values, marker="o")
        panel.set(xlabel="K", title=title, xticks=list(runs), ylim=(0, None))
    pyplot.savefig(path, dpi=70)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument(
        "dump", type=Path, nargs="?", help="the paper's traced calls, for `--preset paper`"
    )
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--names", type=Path, help="a list of APIs, to count the covered ones")
    parser.add_argument("--study", type=Path, metavar="PLOT", help=f"run with K in {STUDIED_K}")
    add_keep_option(parser)
    options = parser.parse_args()
    listed = set(options.names.read_text().split()) if options.names else set()
    preset = "paper" if options.dump else "default"
    settings = ["--preset=paper", f"--seeds={options.dump}", "--only-seeds"] if options.dump else []
    settings += [f"--python={options.python}", f"--cases={options.cases}"]

    runs = {}
    for k in STUDIED_K if options.study else (10,):
        with workdirs(options.keep) as folder:
            workdir = folder / f"{options.library}-{preset}-{k}-{options.cases}"
            runs[k] = fuzz(options.library, workdir, *settings, f"--top-k={k}")
        print(f"{options.library} {runs[k].report['target']['version']}, K = {k}")
        for name, value in table(runs[k], listed).items():
            print(f"  {name}: {value}", flush=True)
    if options.study:
        plot(runs, options.study)


if __name__ == "__main__":
    main()
