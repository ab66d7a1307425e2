"""On a prepared target: the start, what a second worker adds, and the coordinator's share."""

import argparse

from campaigns import fuzz, workdirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--budget", default="60s", help="of each campaign")
    parser.add_argument("--api", action="append", default=[], help="default: the whole library")
    options = parser.parse_args()

    rates = []
    for workers in (1, 2):
        settings = [f"--budget={options.budget}", f"--workers={workers}"]
        with workdirs() as workdir:
            run = fuzz(options.library, workdir, *settings, *(f"--api={a}" for a in options.api))
        stats, started = run.stats, run.first_line(r"\] (round|fuzzing)")
        rates.append(stats["pair_tests"] / (stats["wall_seconds"] - started))
        share = stats["coordinator_cpu_seconds"] / stats["fuzz_cpu_seconds"]
        print(
            f"{workers} worker(s): fuzzing after {started:.0f} s, "
            f"first bug after {run.first_line('^found'):.0f} s, "
            f"{rates[-1]:,.0f} pair tests a second, coordinator {share:.1%} of the CPU"
        )
    print(f"two workers give {rates[1] / rates[0]:.2f} times one")


if __name__ == "__main__":
    main()
