"""`deeprel replay`: says which findings still fail on an interpreter or a device."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Annotated, NamedTuple

import typer
from rich.text import Text
from typer import Argument, Option

from coordinator.cli import exits
from coordinator.cli.baseline_file import BaselinePath, read_baseline
from coordinator.cli.config import Config
from coordinator.cli.environments import interpreter
from coordinator.cli.lookup import find_finding
from coordinator.cli.options import DEFAULT_WORKDIR, CampaignId, Database, Modules, Server, Workdir
from coordinator.cli.output import console, say
from coordinator.cli.remote import store_client
from coordinator.cli.replayer import Origin, Replayer, local_replayer, origin_of, valid_calls
from coordinator.findings.baseline import Baseline
from coordinator.findings.members import as_named, led_by
from coordinator.reports.labels import PRESENCE
from coordinator.reports.plain import counted, one_line, target_name
from deeprel.client import Client
from deeprel.v1.coordinator_pb2 import Campaign, ReportedFinding
from deeprel.v1.model_pb2 import Finding, Target

_WORDS = {True: ("fails", "bold red"), False: ("passes", "green"), None: ("unknown", "yellow")}


class ReplayFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class _Chosen(NamedTuple):
    # Each is tried until one fails.
    members: list[Finding]
    origin: Origin
    # Why its failing does not count, or "".
    excuse: str = ""


class _Row(NamedTuple):
    finding: Finding
    present: bool | None
    reason: str
    excuse: str


def replay(
    findings: Annotated[
        list[str] | None,
        Argument(metavar="[FINDING]...", help="Ids [default: all of the latest campaign]."),
    ] = None,
    python: Annotated[
        str | None, Option(metavar="PATH", help="Interpreter that has the library [default: this].")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="cpu, cuda:0, ... [default: the campaign's].")
    ] = None,
    module: Modules = None,
    format: Annotated[ReplayFormat, Option()] = ReplayFormat.TEXT,
    baseline: BaselinePath = None,
    workdir: Workdir = DEFAULT_WORKDIR,
    database: Database = "",
    server: Server = "",
    campaign: CampaignId = "",
    config: Config = None,
) -> None:
    """Say which findings still fail. Exits 1 if any does, or else 4 if one could not be run."""
    path, known = interpreter(python or sys.executable), read_baseline(baseline)
    with store_client(server, workdir, database) as client:
        chosen = list(
            _named(client, campaign, findings) if findings else _all(client, campaign, known)
        )
        shortfall = "" if findings else _shortfall(client.campaign(campaign))
        calls = valid_calls(client, (item.origin for item in chosen))
    if len(libraries := sorted({item.origin.target.library for item in chosen})) > 1:
        raise exits.CommandError(
            f"These are findings of {' and '.join(libraries)}. Name those of one."
        )
    rows, target = [], None
    if chosen:
        first = chosen[0].origin.target
        with local_replayer(first.library, path, device or first.device, module, calls) as replayer:
            target = replayer.target
            say(f"Replaying {counted(len(chosen), 'finding')} on {target_name(target)}.")
            for item in chosen:
                rows.append(_replayed(replayer, item))
                if format is ReplayFormat.TEXT:
                    console().print(_line(rows[-1]))
    if format is ReplayFormat.JSON:
        print(_as_json(target, rows))
    else:
        console().print(_totals(rows))
    counting = {row.present for row in rows if not row.excuse}
    if True in counting:
        raise typer.Exit(exits.FINDINGS)
    if shortfall:
        raise exits.CommandError(
            f"The campaign may lack findings, so name an earlier one with --campaign. {shortfall}",
            exits.TOO_LITTLE,
        )
    raise typer.Exit(exits.TOO_LITTLE * (None in counting))


def _shortfall(campaign: Campaign) -> str:
    is_empty = not campaign.stats.counts.cases
    return campaign.shortfall or "It ran no case." * is_empty


def _named(client: Client, campaign: str, prefixes: Iterable[str]) -> Iterator[_Chosen]:
    for prefix in dict.fromkeys(prefixes):
        holder, reported = find_finding(client, campaign, prefix)
        finding = as_named(reported.finding, prefix.lower())
        is_member = finding.fingerprints[0] != reported.finding.fingerprints[0]
        yield _Chosen([finding] if is_member else _members(reported), origin_of(holder, reported))


def _all(client: Client, campaign_id: str, baseline: Baseline) -> Iterator[_Chosen]:
    campaign = client.campaign(campaign_id)
    for reported in client.findings(campaign.id):
        yield _Chosen(_members(reported), origin_of(campaign, reported), baseline.excuse(reported))


def _members(reported: ReportedFinding) -> list[Finding]:
    finding = reported.finding
    return [finding, *(led_by(finding, m) for m in finding.members[1:] if m.reproducer)]


def _replayed(replayer: Replayer, item: _Chosen) -> _Row:
    """A finding is fixed once all of its members are."""
    leader, doubt = item.members[0], ""
    for member in item.members:
        response = replayer.replay(member, item.origin)
        present = PRESENCE.get(response.presence)
        which = "" if member is leader else f"its member {member.fingerprints[0]}"
        if present:
            return _Row(leader, True, which and f"{which}: {member.title}", item.excuse)
        if present is None:
            doubt = doubt or ": ".join(filter(None, (which, response.reason or "it cannot be run")))
    return _Row(leader, None if doubt else False, doubt, item.excuse)


def _line(row: _Row) -> Text:
    word, style = _WORDS[row.present]
    notes = (row.reason, row.excuse * (row.present is not False))
    return Text.assemble(
        (row.finding.fingerprints[0], "cyan"),
        (f"  {word:7}", style),
        f"  {one_line(row.finding.title)}",
        *((f" ({one_line(note).rstrip('.')})", "dim") for note in notes if note),
    )


def _totals(rows: Sequence[_Row]) -> Text:
    if not rows:
        return Text("The campaign has no findings to replay.")
    counts = Counter(row.present for row in rows)
    totals = f"\n{counts[True]:,} failing, {counts[False]:,} passing, {counts[None]:,} unknown."
    excused = sum(bool(row.present and row.excuse) for row in rows)
    return Text(totals + f" {excused:,} of the failing are excused." * bool(excused), "bold")


def _as_json(target: Target | None, rows: Sequence[_Row]) -> str:
    findings = [
        {
            "id": row.finding.fingerprints[0],
            "title": row.finding.title,
            "present": row.present,
            "reason": row.reason,
            "excuse": row.excuse,
        }
        for row in rows
    ]
    where = target and {name: getattr(target, name) for name in ("library", "version", "device")}
    return json.dumps({"schema": 1, "target": where, "findings": findings}, indent=1)
