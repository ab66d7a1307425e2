"""The options that `fuzz` and `matrix` share."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coordinator.cli.baseline_file import BaselinePath
from coordinator.cli.config import Config
from coordinator.cli.exits import CommandError
from coordinator.cli.local import Service
from coordinator.cli.options import DEFAULT_WORKDIR, Database, Server, Workdir, parse_duration
from deeprel.tolerance import parse_tolerance
from deeprel.v1.coordinator_pb2 import Settings


class Preset(StrEnum):
    PAPER = "paper"


class FailOn(StrEnum):
    BUG = "bug"
    SUSPECT = "suspect"


@dataclass(frozen=True)
class CampaignOptions:
    library: Annotated[str, Argument(help="torch, tensorflow, ...")]
    api: Annotated[
        list[str] | None, Option(metavar="GLOB", help="APIs to test; repeatable [default: all].")
    ] = None
    skip: Annotated[
        list[str] | None, Option(metavar="GLOB", help="APIs to leave out; repeatable.")
    ] = None
    suite: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="calls, programs, accuracy, laws or models; repeatable [default: all].",
        ),
    ] = None
    budget: Annotated[
        float | None,
        Option(parser=parse_duration, metavar="90s|10m|2h", help="Wall time [default: 10m]."),
    ] = None
    cases: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Cases per source, instead of a budget."),
    ] = None
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Calls run at once [default: usable cores; 2 on a GPU]."),
    ] = None
    seed: Annotated[int, Option(metavar="N", help="Random seed.")] = 0
    seeds: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A script, test folder, export or FreeFuzz dump; repeatable."),
    ] = None
    only_seeds: Annotated[bool, Option("--only-seeds", help="Start from --seeds alone.")] = False
    docs: Annotated[
        Path | None, Option(metavar="PATH", help="A folder of the library's HTML documentation.")
    ] = None
    module: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also test this package; repeatable.")
    ] = None
    twin: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use only this twin, or `none`; repeatable [default: all]."),
    ] = None
    tolerance: Annotated[
        list[str] | None, Option(metavar="DTYPE=RTOL,ATOL", help="Allow larger gaps; repeatable.")
    ] = None
    top_k: Annotated[
        int | None, Option(min=1, metavar="N", help="Similar APIs to try for each [default: 10].")
    ] = None
    iterations: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Rounds of finding seeds by relations [default: 10]."),
    ] = None
    preset: Annotated[Preset | None, Option(help="The published method and nothing more.")] = None
    baseline: BaselinePath = None
    fail_on: Annotated[
        FailOn | None, Option(help="Exit 1 on a new finding of this level or worse.")
    ] = None
    fresh: Annotated[bool, Option("--fresh", help="Neither resume, nor reuse relations.")] = False
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="The matcher's sentence model.")
    ] = None
    qdrant_url: Annotated[
        str | None, Option(metavar="URL", help="A Qdrant server for the matcher's index.")
    ] = None
    workdir: Workdir = DEFAULT_WORKDIR
    database: Database = ""
    server: Server = ""
    config: Config = None

    def settings(self) -> Settings:
        try:
            return Settings(
                apis=self.api,
                skip=self.skip,
                budget_seconds=self.budget or 0,
                cases=self.cases or 0,
                random_seed=self.seed,
                top_k=self.top_k or 0,
                iterations=self.iterations or 0,
                paper=self.preset is Preset.PAPER,
                seed_paths=[os.path.abspath(path) for path in self.seeds or ()],
                only_seeds=self.only_seeds,
                docs_path=os.path.abspath(self.docs) if self.docs else "",
                twins=self.twin,
                suites=self.suite,
            )
        except UnicodeError:
            # All commands word that alike.
            raise
        except ValueError as error:
            raise CommandError(f"An option cannot be used. {error}") from error

    def refuse_local_ones(self, **others: object) -> None:
        """Turns down the options that a server cannot follow."""
        if self.seeds or self.docs:
            raise CommandError(
                "--seeds and --docs name files that a server cannot read. "
                "Leave them out, or run without --server."
            )
        names = ("workers", "module", "tolerance", "model", "qdrant_url")
        for name, value in {**others, **{name: getattr(self, name) for name in names}}.items():
            if value:
                raise CommandError(
                    f"--{name.replace('_', '-')} is fixed when the server's services start. "
                    "Set it there, or run without --server."
                )

    def services(self, targets: list[tuple[str, str]]) -> list[tuple[Service, list[str]]]:
        """With one executor for each pair of an interpreter and a device."""
        try:
            for tolerance in self.tolerance or ():
                parse_tolerance(tolerance)
        except ValueError as error:
            raise CommandError(str(error)) from error
        executor = [
            f"--library={self.library}",
            *([f"--workers={self.workers}"] if self.workers else []),
            *(f"--module={name}" for name in self.module or ()),
            *(f"--tolerance={tolerance}" for tolerance in self.tolerance or ()),
        ]
        matcher = {"--model": self.model, "--qdrant-url": self.qdrant_url}
        return [
            *(
                (Service.EXECUTOR, [*executor, f"--python={python}", f"--device={device}"])
                for python, device in targets
            ),
            (Service.MATCHER, [f"{flag}={value}" for flag, value in matcher.items() if value]),
            (Service.SYNTH, []),
        ]


def takes_campaign_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of CampaignOptions in place of the command's first parameter."""
    library, *shared = inspect.signature(CampaignOptions).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        rest = {parameter.name: values.pop(parameter.name) for parameter in own}
        command(CampaignOptions(**values), **rest)

    parameters = [library, *own, *shared]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run
