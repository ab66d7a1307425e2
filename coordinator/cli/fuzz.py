"""`deeprel fuzz`: starts the four services and follows one campaign to its end."""

import sys
import time
from typing import Annotated

from typer import Option

from coordinator.cli import STARTED
from coordinator.cli.baseline_file import read_baseline
from coordinator.cli.campaign_options import CampaignOptions, takes_campaign_options
from coordinator.cli.conduct import conclude, follow, require_results
from coordinator.cli.environments import interpreter
from coordinator.cli.local import local_coordinator
from coordinator.reports.results import fetch_results


@takes_campaign_options
def fuzz(
    options: CampaignOptions,
    python: Annotated[
        str | None, Option(metavar="PATH", help="Interpreter that has the library [default: this].")
    ] = None,
    device: Annotated[str, Option(metavar="NAME", help="cpu, cuda:0, ...")] = "cpu",
) -> None:
    """Look for bugs in a library."""
    settings, baseline = options.settings(), read_baseline(options.baseline)
    services = options.services([(interpreter(python or sys.executable), device)])
    with local_coordinator(options.workdir, options.database, services) as client:
        started = client.start(settings, options.fresh, time.monotonic() - STARTED)
        campaign = follow(client, started, baseline)
        require_results(campaign)
        results = fetch_results(client, campaign, baseline)
    conclude(results, options.fail_on)
