"""What people read."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from rich.text import Text

from coordinator.baseline import Baseline, Entry
from coordinator.cli.options import console, parse_duration
from coordinator.labels import FAULTS
from coordinator.reports.finding_report import as_issue, as_pytest, as_text
from coordinator.reports.junit_report import junit_report
from coordinator.reports.results import Results
from coordinator.reports.sarif_report import sarif_report
from coordinator.reports.text_report import text_report
from deeprel.model.finding import MISSING_CHECK
from deeprel.v1.coordinator_pb2 import Campaign, ReportedFinding
from deeprel.v1.model_pb2 import Evidence, Finding, Target
from tests.coordinator.scripted import finding


def results(*findings: Finding) -> Results:
    return Results(Campaign(), [ReportedFinding(finding=found) for found in findings])


def printed(text: Text) -> str:
    buffer = io.StringIO()
    console(buffer).print(text)
    return buffer.getvalue()


def test_missing_checks_do_not_bury_the_rest() -> None:
    checks = [finding(f"check{n}", "lib.f", category=MISSING_CHECK) for n in range(30)]
    others = [finding(f"other{n}", "lib.f") for n in range(30)]
    report = printed(text_report(results(*checks, *others), everything=False))
    above, below = report.split("Crashes from a missing argument check (30)")
    assert (above.count("is wrong"), below.count("is wrong")) == (15, 5)
    assert "check" not in above
    assert "40 more" in below
    assert printed(text_report(results(*checks, *others), everything=True)).count("is wrong") == 60


def test_markup_and_control_characters_stay_text() -> None:
    message = "[/bold] :smile: \x1b[2J\x07\r\u202e"
    found = finding("aa", "lib.f", title=message + "x", evidence=[Evidence(result=message + "x")])
    for text in (
        as_text(ReportedFinding(finding=found)),
        text_report(results(found), everything=False),
    ):
        output = printed(text)
        assert r"[/bold] :smile: \x1b[2J\x07\r\u202e" in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("script", "status"),
    [("assert '\\n' == chr(10)\n", 0), ("import os\n'''a'''\nos._exit(9)", 1)],
)
def test_the_pytest_case_follows_its_reproducer(tmp_path: Path, script: str, status: int) -> None:
    found = finding("aa", "lib.nn.F", title='a "quote\\', reproducer=script)
    known = finding("bb", "lib.g", reproducer="assert False\n")
    case = as_pytest(results(found, known).findings, Baseline([Entry("bb", reason="it's known")]))
    (tmp_path / "test_case.py").write_text(case)
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert run.returncode == status, run.stdout


def test_the_issue_fills_the_librarys_form() -> None:
    campaign = Campaign(
        bug_template="$title in $version costs $5\n$reproducer", target=Target(version="2")
    )
    draft = as_issue(finding("aa", "lib.f", reproducer="f('$title')\n"), campaign)
    assert draft == "aa is wrong in 2 costs $5\nf('$title')\n"


def test_durations() -> None:
    assert [parse_duration(text) for text in ("90s", "1.5m", "1h30m")] == [90, 90, 5400]
    for text in ("10", "0s", "-5m", "5 minutes", ""):
        with pytest.raises(typer.BadParameter):
            parse_duration(text)


def nightly_results() -> Results:
    message = "<b>&]]> {0} \x00\x1b\uffff"
    new = finding("aa", "lib.f", title=message, reproducer=message)
    three = results(new, finding("bb", "lib.g"), finding("cc", "lib.h", flaky=True))
    fixed = results(finding("dd", "lib.i")).findings
    return replace(three, fixed=fixed, baseline=Baseline([Entry("bb", reason="Upstream knows.")]))


def test_junit_fails_only_what_is_new() -> None:
    (suite,) = ElementTree.fromstring(junit_report(nightly_results()).encode())
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["5", "1", "2"]
    outcomes = {case.get("classname"): [part.get("message") for part in case] for case in suite}
    assert outcomes == {
        "target": [],
        "lib.f": ["<b>&]]> {0} \\x00\\x1b\ufffd"],
        "lib.g": ["In the baseline. Upstream knows."],
        "lib.h": ["Flaky."],
        "lib.i": [],
    }


def test_sarif_suppresses_what_is_known() -> None:
    (run,) = json.loads(sarif_report(nightly_results()))["runs"]
    states = [(result["baselineState"], len(result["suppressions"])) for result in run["results"]]
    assert states == [("new", 0), ("unchanged", 1), ("new", 1)]
    assert run["results"][0]["message"]["text"].startswith(r"<b>&]]> {{0}} \x00\x1b")
    rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert rules == set(FAULTS.values()) - {"unspecified"}
