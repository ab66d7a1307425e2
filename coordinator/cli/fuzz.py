"""`deeprel fuzz`: starts the four services and follows one campaign to its end."""

import os
import shutil
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from coordinator.cli import STARTED, exits
from coordinator.cli.local import Service, local_coordinator
from coordinator.cli.options import DEFAULT_WORKDIR, Database, Workdir, console, parse_duration
from coordinator.cli.progress import ProgressView
from coordinator.reports.plain import duration
from coordinator.reports.text_report import text_report
from deeprel.client import Client
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.model_pb2 import LEVEL_BUG, LEVEL_SUSPECT


class Preset(StrEnum):
    PAPER = "paper"


class FailOn(StrEnum):
    BUG = "bug"
    SUSPECT = "suspect"


_FAILING_LEVELS = {None: (), FailOn.BUG: (LEVEL_BUG,), FailOn.SUSPECT: (LEVEL_BUG, LEVEL_SUSPECT)}


def fuzz(
    library: Annotated[str, typer.Argument(help="torch, tensorflow, ...")],
    python: Annotated[
        str | None, Option(metavar="PATH", help="Interpreter that has the library [default: this].")
    ] = None,
    device: Annotated[str, Option(metavar="NAME", help="cpu, cuda:0, ...")] = "cpu",
    api: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Sources to test; repeatable [default: all].")
    ] = None,
    budget: Annotated[
        float | None,
        Option(parser=parse_duration, metavar="90s|10m|2h", help="Wall time [default: 10m]."),
    ] = None,
    cases: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Cases per source, instead of a budget."),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Calls run at once [default: usable cores].")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Random seed.")] = 0,
    seeds: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A script, test folder, export or FreeFuzz dump; repeatable."),
    ] = None,
    only_seeds: Annotated[bool, Option("--only-seeds", help="Start from --seeds alone.")] = False,
    docs: Annotated[
        Path | None, Option(metavar="PATH", help="A folder of the library's HTML documentation.")
    ] = None,
    module: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also test this package; repeatable.")
    ] = None,
    twin: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use only this twin, or `none`; repeatable [default: all]."),
    ] = None,
    top_k: Annotated[
        int | None, Option(min=1, metavar="N", help="Near APIs tried [default: 10].")
    ] = None,
    iterations: Annotated[
        int | None, Option(min=1, metavar="N", help="Most rounds [default: 10].")
    ] = None,
    preset: Annotated[Preset | None, Option(help="The published method and nothing more.")] = None,
    fail_on: Annotated[
        FailOn | None, Option(help="Exit 1 on a finding of this level or worse.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not resume an unfinished campaign.")] = False,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="The matcher's sentence model.")
    ] = None,
    qdrant_url: Annotated[
        str | None, Option(metavar="URL", help="A Qdrant server for the matcher's index.")
    ] = None,
    workdir: Workdir = DEFAULT_WORKDIR,
    database: Database = "",
) -> None:
    """Look for bugs in a library."""
    try:
        settings = pb.Settings(
            apis=api,
            budget_seconds=budget or 0,
            cases=cases or 0,
            random_seed=seed,
            top_k=top_k or 0,
            iterations=iterations or 0,
            paper=preset is Preset.PAPER,
            seed_paths=[os.path.abspath(path) for path in seeds or ()],
            only_seeds=only_seeds,
            docs_path=os.path.abspath(docs) if docs else "",
            twins=twin,
        )
    except ValueError as error:
        raise exits.CommandError(f"An option cannot be used. {error}") from error
    matcher = {"--model": model, "--qdrant-url": qdrant_url}
    services = {
        Service.EXECUTOR: [
            f"--library={library}",
            f"--python={_interpreter(python)}",
            f"--device={device}",
            f"--workers={workers or _usable_cores()}",
            *(f"--module={name}" for name in module or ()),
        ],
        Service.MATCHER: [f"{flag}={value}" for flag, value in matcher.items() if value],
        Service.SYNTH: [],
    }
    with local_coordinator(workdir, database, services) as client:
        campaign = _follow(client, settings, fresh)
        if campaign.state == pb.CAMPAIGN_STATE_REFUSED:
            raise exits.CommandError(campaign.error)
        if campaign.state == pb.CAMPAIGN_STATE_FAILED:
            raise exits.CommandError(campaign.error, exits.TOOL_FAILED)
        findings = [reported.finding for reported in client.findings(campaign.id)]
    console().print(text_report(campaign, findings, everything=False))
    if campaign.state == pb.CAMPAIGN_STATE_INTERRUPTED:
        print("Interrupted. The same command resumes the campaign.", file=sys.stderr)
        raise typer.Exit(exits.INTERRUPTED)
    if any(finding.level in _FAILING_LEVELS[fail_on] for finding in findings):
        raise typer.Exit(exits.FINDINGS)


def _follow(client: Client, settings: pb.Settings, fresh: bool) -> pb.Campaign:
    started = client.start(settings, fresh, spent_seconds=time.monotonic() - STARTED)
    campaign, target = started.campaign, started.campaign.target
    try:
        with ProgressView() as view:
            what = f"{target.library} {target.version} on {target.device}"
            if started.resumed:
                view.say(f"Resuming {what} after {duration(campaign.stats.wall_seconds)}.")
            else:
                view.say(f"Fuzzing {what}.")
            for update in client.watch(campaign.id):
                campaign = update.campaign
                view.update(update)
    except KeyboardInterrupt:
        return client.cancel(campaign.id)
    return campaign


def _interpreter(python: str | None) -> str:
    if python is None:
        return sys.executable
    found = shutil.which(python)
    if found is None:
        raise exits.CommandError(f"--python {python} is no program. Give an interpreter's path.")
    # Links stay unresolved: a virtual environment is known by the path of its interpreter.
    return os.path.abspath(found)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        # A container sees all of its host's cores, but may use only its quota of them.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return cores
    return max(1, min(cores, round(quota / period)))
