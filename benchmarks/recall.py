"""Counts the reported bugs that a reader matched to a finding, and plots them against time.

LABELS has a line for each known bug: its `library`, `family` and `case`, and the `minute` of the
finding that shows it in a default campaign, or null.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from matplotlib import pyplot


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("labels", type=Path)
    parser.add_argument("--minutes", type=int, default=20, help="the campaigns' budget")
    parser.add_argument("--plot", type=Path, default=Path("recall.png"))
    options = parser.parse_args()
    known = [json.loads(line) for line in options.labels.read_text().splitlines() if line.strip()]
    found = [bug for bug in known if bug["minute"] is not None]
    for key in ("library", "family"):
        hits = Counter(bug[key] for bug in found)
        for name, count in Counter(bug[key] for bug in known).items():
            print(f"{name}: {hits[name]} of {count}")
    print(f"all: {len(found)} of {len(known)}")

    _, panel = pyplot.subplots(figsize=(6, 3.2))
    for library, count in Counter(bug["library"] for bug in known).items():
        times = sorted(bug["minute"] for bug in found if bug["library"] == library)
        steps = [0, *times, options.minutes], [*range(len(times) + 1), len(times)]
        panel.step(*steps, where="post", label=f"{library}, of {count}")
    panel.set(xlabel="minutes", ylabel="reported bugs found")
    panel.yaxis.get_major_locator().set_params(integer=True)
    panel.legend(loc="upper left")
    pyplot.savefig(options.plot, bbox_inches="tight", dpi=80)


if __name__ == "__main__":
    main()
