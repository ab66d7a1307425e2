"""The `deeprel` command. It is a client of the coordinator's API, like any other tool."""

import time

# The budget covers the whole command. What the interpreter has done so far was computation.
STARTED = time.monotonic() - time.process_time()


def main() -> None:
    try:
        from coordinator.cli.app import run
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    run()
