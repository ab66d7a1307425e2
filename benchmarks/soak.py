"""Whether throughput, memory and the store stay level over a long campaign."""

import argparse
import statistics
from collections.abc import Sequence

from campaigns import add_keep_option, fuzz, workdirs

WINDOWS = 9


def rate(series: Sequence[tuple[float, float]]) -> float:
    return (series[-1][1] - series[0][1]) / (series[-1][0] - series[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--minutes", type=int, default=60)
    add_keep_option(parser)
    options = parser.parse_args()
    with workdirs(options.keep) as folder:
        workdir = folder / f"{options.library}-soak"
        run = fuzz(options.library, workdir, f"--budget={options.minutes}m", suites=())

    print("minute  cores  cases/CPU-s  cases so far  median GB  peak GB  store MB  findings")
    length = run.seconds / WINDOWS
    for end in (length * number for number in range(1, WINDOWS + 1)):
        cases, cpu, memory, store = (
            [(seconds, value) for seconds, value in series if end - length < seconds <= end]
            for series in (run.cases, run.cpu_seconds, run.memory, run.store)
        )
        if min(len(cases), len(cpu)) < 2 or not rate(cpu):
            print(f"{end / 60:6.0f}  (no cases were run)")
            continue
        sizes = [size / 1e9 for _, size in memory]
        findings = sum(found["found_after_seconds"] <= end for found in run.report["findings"])
        print(
            f"{end / 60:6.0f}{rate(cpu):7.2f}{rate(cases) / rate(cpu):13,.0f}"
            f"{cases[-1][1]:14,}{statistics.median(sizes):11.2f}"
            f"{max(sizes):9.2f}{max(size for _, size in store) / 1e6:10.1f}{findings:10}"
        )


if __name__ == "__main__":
    main()
