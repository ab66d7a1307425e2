"""The report for a terminal. It is built from `Text`, so nothing in it is read as markup."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text

from coordinator.reports.facts import is_folded, is_in_host_library
from coordinator.reports.labels import FAULTS, IMPACTS, LEVELS, MARKS
from coordinator.reports.plain import counted, one_line
from coordinator.reports.results import Results
from coordinator.reports.summary import summary
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.model_pb2 import FAULT_CHANGED, LEVEL_BUG, Finding

TOP_FINDINGS = 20
_HISTORY_NOTES = {pb.HISTORY_NEW: "new", pb.HISTORY_BACK: "back again"}


def text_report(results: Results, everything: bool) -> Text:
    unknown = [r for r in results.findings if not results.baseline.entry_for(r.finding)]
    findings = results.findings if everything else unknown
    listed = [reported for reported in findings if everything or not is_folded(reported)]
    listed.sort(key=lambda reported: is_in_host_library(results.campaign, reported.finding))
    shown = listed if everything else listed[:TOP_FINDINGS]
    lines = list(summary(results))
    if results.baseline.entries:
        known = len(results.findings) - len(unknown)
        lines.append(Text(f"{known:,} in the baseline, {len(unknown):,} not in it"))
    if shown and results.campaign.members:
        # A matrix lists its regressions first, whatever their impact.
        lines += [Text(), *(with_impact(_line(reported), reported.finding) for reported in shown)]
    else:
        for heading, group in itertools.groupby(shown, partial(_heading, results.campaign)):
            lines += [Text(), Text(heading, "bold"), *map(_line, group)]
    lines += _gone(results, None if everything else TOP_FINDINGS)
    if findings:
        counts = {"more": len(listed) - len(shown), "of low impact": len(findings) - len(listed)}
        hidden = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        more = f"{hidden}: `deeprel report --all`. " if hidden else ""
        lines += [Text(), Text(f"{more}Evidence and reproducer: `deeprel show ID`.", "dim")]
    return Text("\n").join(lines)


def _heading(campaign: pb.Campaign, reported: pb.ReportedFinding) -> str:
    if is_in_host_library(campaign, reported.finding):
        return f"In {one_line(campaign.target.library)} itself"
    if reported.mark == pb.MARK_NOT_A_BUG:
        return "Marked as not a bug"
    return f"{IMPACTS[reported.finding.impact].capitalize()} impact"


def with_impact(line: Text, finding: Finding) -> Text:
    """For a line that stands under no heading."""
    return Text.assemble(
        line, (f" [{IMPACTS[finding.impact]} impact]" * bool(finding.impact), "dim")
    )


def _line(reported: pb.ReportedFinding) -> Text:
    history = _HISTORY_NOTES.get(reported.history, "")
    # The title of a change already names its two targets.
    is_told = reported.finding.fault == FAULT_CHANGED and len(reported.present) == 2
    return headline(
        reported.finding, [reported.trend * (not is_told), history, MARKS[reported.mark]]
    )


def _gone(results: Results, limit: int | None) -> Iterator[Text]:
    fixed = [r.finding for r in results.fixed if r.history == pb.HISTORY_FIXED]
    stale = [
        Text.assemble(
            (one_line(entry.id), "cyan"),
            f"  {one_line(entry.title)}",
            (" (fixed)" if is_fixed else " (not seen this time)", "dim"),
        )
        for entry, is_fixed in results.stale_entries()
    ]
    for heading, lines in (
        (
            "Fixed since the last campaign",
            [headline(f) for f in fixed if not results.baseline.entry_for(f)],
        ),
        ("In the baseline, but no longer reproduced", stale),
    ):
        if lines:
            yield from (Text(), Text(f"{heading} ({len(lines):,})", "bold"), *lines[:limit])


def headline(finding: Finding, remarks: Sequence[str] = ()) -> Text:
    others = len(finding.apis) - 1
    notes = [f"+{counted(others, 'API')}"] * (others > 0) + ["flaky"] * finding.flaky
    notes += map(one_line, filter(None, remarks))
    return Text.assemble(
        (finding.fingerprints[0], "cyan"),
        (f"  {LEVELS[finding.level]:7}", "bold red" if finding.level == LEVEL_BUG else "yellow"),
        f"  {FAULTS[finding.fault]:15}  {one_line(finding.title)}",
        (f" ({', '.join(notes)})" if notes else "", "dim"),
    )
