"""`deeprel check` and `deeprel reduce`: one campaign on a user's own code."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from coordinator.cli import STARTED, exits
from coordinator.cli.environments import interpreter
from coordinator.cli.follow import require_results, too_little
from coordinator.cli.libraries import library_of
from coordinator.cli.local import Service, local_coordinator
from coordinator.cli.options import DEFAULT_WORKDIR, Database, Workdir, console, parse_duration
from coordinator.cli.output import say
from coordinator.findings.baseline import Baseline
from coordinator.reports.plain import counted, duration, printable, target_name
from coordinator.reports.results import Results, fetch_results
from coordinator.reports.text_report import headline
from deeprel.checking import text
from deeprel.model.finding import Finding
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.check_pb2 import CheckRequest, ReduceRequest
from deeprel.v1.model_pb2 import LEVEL_BUG, Relation
from deeprel.wire import from_proto

Budget = Annotated[
    float,
    Option(parser=parse_duration, metavar="90s|10m", help="No comparison begins after this long."),
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="Interpreter that has the library [default: this].")
]
Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda:0, ...")]
Library = Annotated[
    str | None,
    Option(metavar="NAME", help="torch, tensorflow, jax or keras [default: the imported one]."),
]


def check(
    name: Annotated[str, Argument(help="Such as my_package.ops.my_op or torch.ops.mylib.my_op.")],
    against: Annotated[
        str, Option(metavar="NAME", show_default=False, help="A reference with the same arguments.")
    ] = "",
    seeds: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A script or test folder that calls it; repeatable."),
    ] = None,
    budget: Budget = "60s",  # type: ignore[assignment]
    python: Python = None,
    device: Device = "cpu",
    against_python: Annotated[
        str | None,
        Option(metavar="PATH", help="Also compare with its results in this interpreter."),
    ] = None,
    rtol: Annotated[float, Option(min=0, metavar="X", help="A relative gap to allow.")] = 0.0,
    atol: Annotated[float, Option(min=0, metavar="X", help="An absolute gap to allow.")] = 0.0,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Random seed.")] = 0,
    library: Library = None,
    workdir: Workdir = DEFAULT_WORKDIR,
    database: Database = "",
) -> None:
    """Check your own function, operator or module. Exits with 1 on a bug."""
    for given in filter(None, (name, against)):
        if "." not in given or not all(part.isidentifier() for part in given.split(".")):
            raise exits.CommandError(f"{given!r} is no dotted name. Write it like my_module.my_op.")
    for path in seeds or ():
        if not path.exists():
            raise exits.CommandError(f"--seeds {path} does not exist.")
    request = CheckRequest(
        name=name,
        against=against,
        seed_paths=[os.path.abspath(path) for path in seeds or ()],
        seconds=budget,
        random_seed=seed,
        rtol=rtol,
        atol=atol,
        against_python=interpreter(against_python) if against_python else "",
    )
    settings = pb.Settings(check=request, apis=[name], budget_seconds=budget, random_seed=seed)
    library = library or library_of([name, against], seeds or [], may_be_keras=True)
    _run_campaign(f"Checking {name}", settings, library, python, device, workdir, database)


def reduce(
    script: Annotated[Path, Argument(help="A Python or Markdown file that shows a fault.")],
    budget: Budget = "2m",  # type: ignore[assignment]
    python: Python = None,
    device: Device = "cpu",
    library: Library = None,
    workdir: Workdir = DEFAULT_WORKDIR,
    database: Database = "",
) -> None:
    """Shrink and explain a script that shows a fault. Exits with 1 on a bug."""
    if not script.is_file():
        raise exits.CommandError(f"{script} is no file. Give the path of a Python script.")
    request = ReduceRequest(path=os.path.abspath(script), seconds=budget)
    settings = pb.Settings(reduce=request, budget_seconds=budget)
    library = library or library_of([], [script])
    _run_campaign(f"Reducing {script}", settings, library, python, device, workdir, database)


def _run_campaign(
    activity: str,
    settings: pb.Settings,
    library: str,
    python: str | None,
    device: str,
    workdir: Path,
    database: str,
) -> None:
    """With an executor alone. Prints the results, and chooses the exit status."""
    executor = [f"--library={library}", f"--python={interpreter(python or sys.executable)}"]
    services = [(Service.EXECUTOR, [*executor, f"--device={device}", "--workers=1"])]
    # The budget is for comparing, and must not end while the library loads.
    settings.budget_seconds += 600
    with local_coordinator(workdir, database, services) as client:
        campaign = client.start(settings, True, time.monotonic() - STARTED).campaign
        say(f"{activity} with {target_name(campaign.target)}.")
        try:
            *_, campaign = (update.campaign for update in client.watch(campaign.id))
        except KeyboardInterrupt:
            client.cancel(campaign.id)
            raise
        require_results(campaign)
        results = fetch_results(client, campaign, Baseline())
        _print(results, list(client.relations(campaign.id)))
    if any(reported.finding.level == LEVEL_BUG for reported in results.findings):
        raise Exit(exits.FINDINGS)
    if not campaign.stats.counts.pair_tests and not results.findings:
        raise too_little("No call gave two results.")


def _print(results: Results, relations: list[Relation]) -> None:
    def plain(lines: Iterable[str]) -> None:
        for line in lines:
            console().print(printable(line))

    stats = results.campaign.stats
    for reported in results.findings:
        console().print(headline(reported.finding))
        plain(
            [
                *(
                    f"    {line}"
                    for line in text.finding(from_proto(reported.finding, Finding))[1:]
                ),
                "",
            ]
        )
    plain(text.coverage(relations, results.gaps))
    bugs = sum(reported.finding.level == LEVEL_BUG for reported in results.findings)
    totals = f"{counted(bugs, 'bug')}, {counted(len(results.findings) - bugs, 'suspect')}"
    hint = " `deeprel show ID` has the script." * bool(results.findings)
    plain(["", f"{totals}, in {duration(stats.wall_seconds)}.{hint}"])


COMMANDS = (check, reduce)
