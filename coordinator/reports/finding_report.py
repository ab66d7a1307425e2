"""One finding in full: as text, as a pytest case, or as a draft of a bug report."""

import re
import textwrap
from collections.abc import Iterable
from string import Template

from rich.text import Text

from coordinator.baseline import Baseline
from coordinator.labels import FAULTS, HISTORIES, MARKS
from coordinator.reports.plain import one_line, printable
from coordinator.reports.text_report import headline
from deeprel.v1.coordinator_pb2 import Campaign, ReportedFinding
from deeprel.v1.model_pb2 import Finding

_PLAIN_ISSUE = """\
# $title

$reason

```python
$reproducer
```

```text
$evidence
```

Version: $version
$environment
"""
_PYTEST_FILE = """\
import subprocess
import sys

import pytest


def reproduce(script):
    # In a process of its own, so that a crash fails one test and not the whole run.
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, errors="replace", timeout=300
    )
    if run.returncode:
        pytest.fail(f"status {run.returncode}\\n{run.stderr}", pytrace=False)
"""
_PYTEST_CASE = Template("""

${mark}def test_$name():
    $title
    reproduce($reproducer)
""")


def as_text(reported: ReportedFinding) -> Text:
    finding = reported.finding
    facts = {
        "Why": finding.reason,
        "Class": finding.category,
        "APIs": ", ".join(finding.apis),
        "Witness": finding.witness,
        "Targets": reported.trend,
        "History": HISTORIES[reported.history],
        "Mark": f"{MARKS[reported.mark]} {reported.note}".strip(),
        "Twin": finding.twin,
        "Also known as": ", ".join(finding.fingerprints[1:]),
    }
    lines = [headline(finding), Text()]
    lines += [Text.assemble((f"{k}: ", "bold"), one_line(v)) for k, v in facts.items() if v]
    for heading, body in (("Evidence", _evidence(finding)), ("Reproducer", finding.reproducer)):
        if body:
            lines += [Text(), Text(heading, "bold")]
            lines.append(Text(textwrap.indent(printable(body.rstrip()), "    ")))
    return Text("\n").join(lines)


def as_pytest(findings: Iterable[ReportedFinding], baseline: Baseline) -> str:
    """A test for each finding that has a reproducer. Those that are known are expected to fail."""
    usable = (reported for reported in findings if reported.finding.reproducer)
    return _PYTEST_FILE + "".join(_pytest_case(r.finding, baseline.excuse(r)) for r in usable)


def _pytest_case(finding: Finding, excuse: str) -> str:
    script = finding.reproducer
    fits_raw_string = "'''" not in script and printable(script) == script and script.endswith("\n")
    name = f"{finding.apis[0]}_{FAULTS[finding.fault]}_{finding.fingerprints[0]}"
    return _PYTEST_CASE.substitute(
        mark=f"@pytest.mark.xfail(reason={one_line(excuse)!r})\n" if excuse else "",
        reproducer=f"r'''\n{script}'''" if fits_raw_string else repr(script),
        name=re.sub(r"\W", "_", name).lower(),
        title=repr(one_line(finding.title)),
    )


def as_issue(finding: Finding, campaign: Campaign) -> str:
    target = campaign.target
    draft = Template(campaign.bug_template or _PLAIN_ISSUE).safe_substitute(
        title=one_line(finding.title),
        reason=finding.reason,
        reproducer=finding.reproducer.rstrip(),
        evidence=_evidence(finding),
        version=target.version,
        environment=f"Python {target.python_version}, {target.platform}, device {target.device}",
    )
    return printable(draft).rstrip() + "\n"


def _evidence(finding: Finding) -> str:
    lines = []
    for side in finding.evidence:
        lines.append(": ".join(filter(None, (side.label, side.code))))
        if side.result:
            lines.append(textwrap.indent(side.result.rstrip(), "    "))
    return "\n".join(lines)
