"""Counts the reported bugs that a reader matched to a finding, and plots them against time.

LABELS has a line for each known bug: its `library`, `family` and `case`, and the `minute` of the
finding that shows it in a default campaign, or null.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from matplotlib import pyplot
from reports import Json


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def count(known: list[Json]) -> None:
    found = [bug for bug in known if bug["minute"] is not None]
    for key in ("library", "family"):
        hits = Counter(bug[key] for bug in found)
        for name, total in Counter(bug[key] for bug in known).items():
            print(f"{name}: {hits[name]} of {total}")
    print(f"all: {len(found)} of {len(known)}")


def plot(campaigns: dict[str, list[Json]], minutes: int, path: Path) -> None:
    libraries = Counter(bug["library"] for bug in next(iter(campaigns.values())))
    _, panels = pyplot.subplots(1, len(libraries), figsize=(9, 2.8), sharey=True, squeeze=False)
    for panel, (library, total) in zip(panels[0], libraries.most_common(), strict=True):
        for label, known in campaigns.items():
            own = (bug["minute"] for bug in known if bug["library"] == library)
            times = sorted(minute for minute in own if minute is not None)
            steps = [0, *times, minutes], [*range(len(times) + 1), len(times)]
            panel.step(*steps, where="post", label=label)
        panel.set(title=f"{library}, of {total}", xlabel="minutes")
        panel.yaxis.get_major_locator().set_params(integer=True)
    panels[0, 0].set(ylabel="reported bugs found")
    panels[0, -1].legend(loc="upper left")
    pyplot.savefig(path, bbox_inches="tight", dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("labels", type=Path)
    parser.add_argument("--released", type=Path, help="the same labels for release 0.1.0")
    parser.add_argument("--minutes", type=int, default=20, help="the campaigns' budget")
    parser.add_argument("--plot", type=Path, default=Path("recall.png"))
    options = parser.parse_args()
    campaigns = {"today": read(options.labels)}
    if options.released:
        campaigns["release 0.1.0"] = read(options.released)
    for label, known in campaigns.items():
        print(f"{label}:")
        count(known)
    plot(campaigns, options.minutes, options.plot)


if __name__ == "__main__":
    main()
