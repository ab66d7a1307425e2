"""The commands that look after a server: targets, campaigns and cancel."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

from typer import Argument

from coordinator.cli.config import Config
from coordinator.cli.exits import TOOL_FAILED, CommandError
from coordinator.cli.options import DEFAULT_WORKDIR, SERVER_VARIABLE, Database, Server, Workdir
from coordinator.cli.remote import reader, remote_coordinator
from coordinator.reports.plain import duration, one_line, target_name
from deeprel.v1 import coordinator_pb2 as pb


def targets(server: Server = "", config: Config = None) -> None:
    """List a server's targets. Fails if its matcher or synthesizer cannot be reached."""
    with remote_coordinator(_required(server)) as client:
        statuses, problems = list(client.targets()), client.problems()
    _print_table(
        ("TARGET", "LIBRARY", "VERSION", "DEVICE", "EXECUTORS", "WORKERS", "CAMPAIGN"),
        (
            (s.name, t.library, t.version, t.device, s.executors, s.workers, s.campaign)
            for s in statuses
            for t in [s.target]
        ),
    )
    for status in statuses:
        if status.problem:
            print(one_line(f"warning: {status.name}: {status.problem}"), file=sys.stderr)
    if problems:
        raise CommandError("\n".join(problems), TOOL_FAILED)


def campaigns(
    workdir: Workdir = DEFAULT_WORKDIR,
    database: Database = "",
    server: Server = "",
    config: Config = None,
) -> None:
    """List the campaigns, the latest first."""
    with reader(server, workdir, database) as client:
        rows = [_campaign_row(campaign) for campaign in client.campaigns()]
    _print_table(("CAMPAIGN", "TARGET", "STATE", "TIME", "CASES", "BUGS", "SUSPECTS"), rows)


def cancel(
    campaign: Annotated[str, Argument(help="Its id, from `deeprel campaigns`.")],
    server: Server = "",
    config: Config = None,
) -> None:
    """Interrupt a server's campaign. The command that started it resumes it."""
    with remote_coordinator(_required(server)) as client:
        ended = client.cancel(campaign)
    print(f"The campaign {ended.id} is {_state(ended)}.", file=sys.stderr)


def _required(server: str) -> str:
    if not server:
        raise CommandError(f"Give --server HOST:PORT, or set {SERVER_VARIABLE}.")
    return server


def _state(campaign: pb.Campaign) -> str:
    return str(pb.CampaignState.Name(campaign.state)).removeprefix("CAMPAIGN_STATE_").lower()


def _campaign_row(campaign: pb.Campaign) -> Sequence[object]:
    stats = campaign.stats
    names = [member.name or target_name(member.target) for member in campaign.members]
    where = ",".join(names) or campaign.settings.target or target_name(campaign.target)
    totals = stats.counts.cases, stats.bugs, stats.suspects
    return campaign.id, where, _state(campaign), duration(stats.wall_seconds), *totals


def _print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[one_line(str(cell)) or "-" for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
