"""Draws findings for a reader, and counts what the reader made of them.

sample.py draw REPORT > sample.json     the bugs that a report lists, some others, and suspects
sample.py count LABELS.jsonl
"""

import argparse
import json
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

LOW_BUGS, SUSPECTS = 15, 15
# Without the impact and the rule, so that the reader forms a view of their own.
SHOWN = ("id", "level", "kind", "apis", "title", "reason", "evidence", "reproducer")
# A label also has the `suite`, `reported_impact` and `minute` that the report gave its finding.
GROUPS: dict[str, Callable[[Json], bool]] = {
    "bugs": lambda label: True,
    "  of high impact": lambda label: label.get("reported_impact") == "high",
    "  of medium impact": lambda label: label.get("reported_impact") == "medium",
    "  of high impact, in the first 5 minutes": lambda label: (
        label.get("reported_impact") == "high" and label["minute"] <= 5
    ),
    "  that the reader rates high": lambda label: label.get("impact") == "high",
    "  that the reader rates high, in the first 5 minutes": lambda label: (
        label.get("impact") == "high" and label.get("minute", math.inf) <= 5
    ),
    "  of programs": lambda label: label.get("suite") == "programs",
    "  of true values and laws": lambda label: label.get("suite") in ("accuracy", "laws"),
}


def draw(report: Json, seed: int) -> list[Json]:
    findings = sorted(report["findings"], key=lambda finding: finding["id"])
    random.Random(seed).shuffle(findings)
    bugs = [finding for finding in findings if finding["level"] == "bug"]
    chosen = [bug for bug in bugs if bug["impact"] != "low"]
    chosen += [bug for bug in bugs if bug["impact"] == "low"][:LOW_BUGS]
    chosen += [f for f in findings if f["level"] == "suspect" and f["reproducer"]][:SUSPECTS]
    return [{key: finding[key] for key in SHOWN} for finding in chosen]


def count(labels: list[Json]) -> None:
    bugs = [label for label in labels if label["level"] == "bug"]
    parts = {name: [bug for bug in bugs if belongs(bug)] for name, belongs in GROUPS.items()}
    parts["suspects"] = [label for label in labels if label["level"] == "suspect"]
    for name, read in parts.items():
        real = [label for label in read if label["real"]]
        distinct = sum(not label["repeats"] for label in real)
        if read:
            print(f"{name}: {len(real)} of {len(read)} are real, and {distinct} of those distinct")
    for key, what in (
        ("title_ok", "titles are true and complete"),
        ("script_ok", "scripts are fit"),
    ):
        if marked := [label[key] for label in labels if key in label]:
            print(f"{sum(marked)} of {len(marked)} {what}")
    if rated := [label for label in labels if label["real"] and "reported_impact" in label]:
        agreed = sum(label["impact"] == label["reported_impact"] for label in rated)
        print(f"the reader agrees with the impact of {agreed} of {len(rated)} real findings")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=("draw", "count"))
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    text = options.file.read_text()
    if options.action == "draw":
        print(json.dumps(draw(json.loads(text), options.seed), indent=1))
    else:
        count([json.loads(line) for line in text.splitlines() if line.strip()])


if __name__ == "__main__":
    main()
