"""On a prepared target: what a second worker adds, the coordinator's share, the first bug."""

import argparse
import tempfile

from campaigns import fuzz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--budget", default="90s", help="of each campaign")
    parser.add_argument("--api", action="append", default=[], help="default: the whole library")
    options = parser.parse_args()
    rates = []
    for workers in (1, 2):
        settings = [f"--budget={options.budget}", f"--workers={workers}"]
        with tempfile.TemporaryDirectory() as workdir:
            run = fuzz(options.library, workdir, *settings, *(f"--api={a}" for a in options.api))
        stats = run.stats
        bugs = [f["found_after_seconds"] for f in run.report["findings"] if f["level"] == "bug"]
        rates.append(stats["pair_tests"] / (stats["wall_seconds"] - stats["preparation_seconds"]))
        share = stats["coordinator_cpu_seconds"] / stats["fuzz_cpu_seconds"]
        print(
            f"{workers} worker(s): fuzzing after {stats['preparation_seconds']:.0f} s, "
            + (f"first bug after {min(bugs):.0f} s, " if bugs else "no bug, ")
            + f"{rates[-1]:,.0f} pair tests a second, coordinator {share:.1%} of the CPU"
        )
    print(f"two workers give {rates[1] / rates[0]:.2f} times one")


if __name__ == "__main__":
    main()
