"""Writes one library's part of the gallery: its real, distinct bugs of high impact."""

import argparse
import html
import json
from pathlib import Path

from reports import Json, distinct_findings

HEADINGS = {
    "calls": "One call in two forms",
    "programs": "Compilers",
    "accuracy": "True values",
    "laws": "Laws",
}


def is_private(library: str, finding: Json) -> bool:
    """TensorFlow's maintainers want what may be memory corruption told to them alone."""
    is_check = "Check failed" in finding["reason"]
    touches_memory = finding["kind"] == "unstable" or (finding["kind"] == "crash" and not is_check)
    return library == "tensorflow" and touches_memory


def entry(finding: Json, label: Json) -> str:
    upstream = label.get("upstream")
    link = f' (<a href="{html.escape(upstream)}">upstream</a>)' if upstream else ""
    summary = f"<code>{finding['id']}</code> {html.escape(finding['title'])}{link}"
    return (
        f"<details><summary>{summary}</summary>\n\n{html.escape(label['why'], quote=False)}\n\n"
        f"```python\n{finding['reproducer']}```\n\n</details>"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("reports", type=Path, nargs="+")
    options = parser.parse_args()
    report = json.loads(options.reports[0].read_text())
    labels = {row["id"]: row for row in map(json.loads, options.labels.read_text().splitlines())}
    library, version = report["target"]["library"], report["target"]["version"]
    shown = [
        (finding, label)
        for finding in distinct_findings(options.reports)
        if (finding["level"], finding["impact"]) == ("bug", "high")
        if not is_private(library, finding)
        if (label := labels.get(finding["id"]))
        if label["real"] and label["reproduces"] and not label["repeats"]
        if label["impact"] != "low"
    ]
    print(f"# Bugs in {library} {version}\n")
    print(
        "The findings of high impact from twenty minutes that are real and distinct "
        "(model-labelled).\n"
        "None is claimed to be new or confirmed. See [the results](results.md#precision)."
    )
    for suite, heading in HEADINGS.items():
        if entries := [entry(*pair) for pair in shown if pair[0]["suite"] == suite]:
            print(f"\n## {heading} ({len(entries)})\n\n" + "\n".join(entries))


if __name__ == "__main__":
    main()
