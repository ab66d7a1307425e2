"""Reads the JSON reports of several campaigns on one target as one list of findings."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def distinct_findings(paths: Sequence[Path]) -> list[Json]:
    """Bugs come first. A finding is left out if an earlier one has any of its fingerprints."""
    findings = [found for path in paths for found in json.loads(path.read_text())["findings"]]
    seen: set[str] = set()
    distinct = []
    for finding in sorted(findings, key=lambda finding: finding["level"] != "bug"):
        if seen.isdisjoint(finding["fingerprints"]):
            distinct.append(finding)
        seen.update(finding["fingerprints"])
    return distinct
