"""The report for a terminal. It is built from `Text`, so nothing in it is read as markup."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from coordinator.findings import NOT_EXAMINED
from coordinator.labels import FAULTS, LEVELS, MARKS, RELATION_KINDS
from coordinator.reports.plain import counted, duration, one_line, target_name
from coordinator.reports.results import Results
from deeprel.model.finding import MISSING_CHECK
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.model_pb2 import FAULT_CHANGED, LEVEL_BUG, Finding, Relation

TOP_FINDINGS = 20
_TOP_MISSING_CHECKS = 5
_NOISE_CATEGORIES = 4
_HISTORY_NOTES = {pb.HISTORY_NEW: "new", pb.HISTORY_BACK: "back again"}
_UNFINISHED = {
    pb.CAMPAIGN_STATE_RUNNING: "not finished",
    pb.CAMPAIGN_STATE_INTERRUPTED: "interrupted",
    pb.CAMPAIGN_STATE_FAILED: "failed",
}


def text_report(results: Results, everything: bool) -> Text:
    findings = [
        r for r in results.findings if everything or not results.baseline.entry_for(r.finding)
    ]
    # In a matrix, a regression is not to be hidden among the missing checks.
    checks = [r for r in findings if r.finding.category == MISSING_CHECK and not r.present]
    others = [r for r in findings if r.finding.category != MISSING_CHECK or r.present]
    lines = list(_summary(results.campaign, [reported.finding for reported in results.findings]))
    if results.baseline.entries:
        known = sum(bool(results.baseline.entry_for(r.finding)) for r in results.findings)
        lines.append(Text(f"{known:,} in the baseline, {len(results.findings) - known:,} not"))
    if not everything:
        # Missing checks get a few places, and whatever room the others leave.
        room = max(TOP_FINDINGS - len(others), min(len(checks), _TOP_MISSING_CHECKS))
        shown_checks, shown = checks[:room], others[: TOP_FINDINGS - room]
    else:
        shown_checks, shown = checks, others
    if shown:
        lines += [Text(), *map(_line, shown)]
    if checks:
        heading = f"Crashes from a missing argument check ({len(checks):,})"
        lines += [Text(), Text(heading, "bold"), *map(_line, shown_checks)]
    lines += _gone(results, None if everything else TOP_FINDINGS)
    if findings:
        hidden = len(findings) - len(shown) - len(shown_checks)
        more = f"{hidden:,} more: `deeprel report --all`. " if hidden else ""
        lines += [Text(), Text(f"{more}Evidence and reproducer: `deeprel show ID`.", "dim")]
    return Text("\n").join(lines)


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


def relation_lines(relations: Sequence[Relation]) -> Iterator[Text]:
    source = None
    for relation in sorted(relations, key=lambda r: (r.source, r.kind, bool(r.twin), r.partner)):
        if relation.source != source:
            source = relation.source
            yield Text(one_line(source), "bold")
        evidence = [
            f"{relation.twin} twin, {relation.form}" if relation.twin else relation.origin,
            "declared" if relation.declared else "inferred",
            f"agreed on {counted(relation.agreed, 'input')}",
        ]
        if relation.excluded:
            evidence.append(f"except {', '.join(relation.excluded)}")
        yield Text.assemble(
            f"  {RELATION_KINDS[relation.kind]:6}  {one_line(relation.call)}  ",
            (one_line(f"({'; '.join(evidence)})"), "dim"),
        )


def _summary(campaign: pb.Campaign, findings: Sequence[Finding]) -> Iterator[Text]:
    target, stats, counts = campaign.target, campaign.stats, campaign.stats.counts
    state = f" ({_UNFINISHED[campaign.state]})" if campaign.state in _UNFINISHED else ""
    title = " against ".join(target_name(m.target) for m in campaign.members) or target_name(target)
    yield Text(f"{title}, {duration(stats.wall_seconds)}{state}", "bold")
    for member in campaign.members:
        if member.error:
            yield Text(f"{target_name(member.target)} failed: {one_line(member.error)}", "yellow")
    reach = f"{stats.covered_apis:,} of {counted(stats.apis, 'API')} covered"
    if campaign.settings.apis and stats.fuzzed_sources:
        reach = f"{counted(stats.fuzzed_sources, 'API')} fuzzed"
    valid = f" ({counts.valid_cases / counts.cases:.0%} valid)" if counts.cases else ""
    yield Text(
        f"{reach}, "
        f"{counted(stats.relations, 'relation')}, {counted(counts.cases, 'case')}{valid}, "
        f"{counted(counts.pair_tests, 'pair test')}"
        + f", {stats.compared_cases:,} compared between targets"
        * bool(campaign.members)
    )
    bugs = sum(finding.level == LEVEL_BUG for finding in findings)
    unexamined = sum(finding.category == NOT_EXAMINED for finding in findings)
    note = f" ({unexamined:,} of them not examined)" if unexamined else ""
    yield Text(f"{counted(bugs, 'bug')}, {counted(len(findings) - bugs, 'suspect')}{note}")
    if stats.noise:
        ranked = sorted(stats.noise.items(), key=lambda item: (-item[1], item[0]))
        common = [f"{name} {count:,}" for name, count in ranked[:_NOISE_CATEGORIES]]
        rest = ", ..." if len(ranked) > _NOISE_CATEGORIES else ""
        total = counted(sum(stats.noise.values()), "explained disagreement")
        yield Text(one_line(f"{total} hidden: {', '.join(common)}{rest}"), "dim")
    if stats.failed_requests:
        failed = counted(stats.failed_requests, "request")
        yield Text(f"{failed} failed inside deeprel; see logs/ in the workdir", "yellow")
