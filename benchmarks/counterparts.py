"""Counts the counterparts in the JSON reports of campaigns with --against, and draws a sample."""

import argparse
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

SHOWN = ("source", "library", "partner", "call", "excluded")
MAJORITY_RULES = ("majority", "may-be-convention")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+")
    parser.add_argument("--sample", type=Path, help="write 50 of them there, for a reader")
    options = parser.parse_args()
    relations, pairs = [], defaultdict(set)
    for path in options.reports:
        report = json.loads(path.read_text())
        # An API counts once for each library, however many of its signatures have a counterpart.
        found = {(r["source"], r["library"]): r for r in report["relations"] if r["library"]}
        relations += [found[key] for key in sorted(found)]
        for (source, library), relation in found.items():
            libraries = " and ".join(sorted((report["target"]["library"], library)))
            pairs[libraries].add(frozenset((source, relation["partner"])))
        print(path.name)
        for library, count in sorted(Counter(library for _, library in found).items()):
            print(f"  {count} APIs have a counterpart in {library}")
        levels = Counter(f["level"] for f in report["findings"] if f["rule"] in MAJORITY_RULES)
        print(f"  A majority gives {levels['bug']} bugs and {levels['suspect']} suspects")
    for libraries, distinct in sorted(pairs.items()):
        print(f"{libraries}: {len(distinct)} pairs of APIs, in either direction")
    if options.sample:
        drawn = random.Random(0).sample(relations, min(50, len(relations)))
        rows = (json.dumps({key: relation[key] for key in SHOWN}) for relation in drawn)
        options.sample.write_text("".join(f"{row}\n" for row in rows))


if __name__ == "__main__":
    main()
