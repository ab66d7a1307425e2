"""How long the suite `calls` takes to fuzz each API once, under the default budget."""

import argparse

from campaigns import FIRST_PASS_OVER, fuzz, workdirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    options = parser.parse_args()
    with workdirs() as workdir:
        run = fuzz(options.library, workdir, "--budget=20m", until=FIRST_PASS_OVER)
    preparation = run.stats["uncached_seconds"]
    covered = sum(api["status"] == "covered" for api in run.report["apis"])
    print(f"preparation on top of the budget: {preparation:.0f} s")
    print(f"the first pass ends after: {run.first_pass_seconds - preparation:.0f} s")
    print(f"{covered} APIs are covered, with {run.stats['cases']:,} cases")


if __name__ == "__main__":
    main()
