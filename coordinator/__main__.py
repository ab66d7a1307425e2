"""Starts the coordinator service."""

import os
import sys
from pathlib import Path

from coordinator.campaign.services import Services
from coordinator.errors import Refusal
from coordinator.service import Coordinator
from coordinator.store.database import open_for_marking, open_for_reading, open_for_writing
from deeprel.environment import DATABASE_VARIABLE
from deeprel.server import argument_parser, parse_options, serve
from deeprel.v1.coordinator_pb2_grpc import add_CoordinatorServiceServicer_to_server


def main() -> None:
    parser = argument_parser(
        "coordinator", "Runs campaigns. Without the other services' addresses, it only reads."
    )
    parser.add_argument("--workdir", type=Path, default=Path(".deeprel"), metavar="DIR")
    parser.add_argument(
        "--database",
        default=os.environ.get(DATABASE_VARIABLE, ""),
        metavar="URL",
        help=f"a store in place of the workdir's SQLite file (default: ${DATABASE_VARIABLE})",
    )
    parser.add_argument("--marks", action="store_true", help="without services, also store marks")
    parser.add_argument(
        "--executor", action="append", metavar="ADDRESS", help="one for each target"
    )
    for service in ("matcher", "synth"):
        parser.add_argument(f"--{service}", metavar="ADDRESS")
    options = parse_options(parser)
    addresses = (options.executor, options.matcher, options.synth)
    if any(addresses) and not all(addresses):
        parser.error("give all of --executor, --matcher and --synth, or none")

    services = None
    open_store = open_for_marking if options.marks else open_for_reading
    if options.executor:
        first, *others = options.executor
        services = Services(first, options.matcher, options.synth, others)
        open_store = open_for_writing
    try:
        engine = open_store(options.workdir, options.database)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(2)
    coordinator = Coordinator(engine, services)
    serve(
        options,
        "CoordinatorService",
        lambda server: add_CoordinatorServiceServicer_to_server(coordinator, server),
        coordinator.stop,
    )
    engine.dispose()


if __name__ == "__main__":
    main()
