"""Which faults a report's scripts show. It runs in the planted interpreter."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.planted.forks import in_child
from benchmarks.planted.inside import switch
from benchmarks.planted.switch import to_blame

_SECONDS = 120


def reported(report: dict[str, Any]) -> dict[str, list[str]]:
    """For `bug` and `suspect`, the faults that make a script of that level fail."""
    found: dict[str, set[str]] = {"bug": set(), "suspect": set()}
    for finding in report["findings"]:
        # A program's script takes a compilation for each try, so it is left uncounted.
        if finding["level"] in found and finding.get("suite") != "programs":
            scripts = {part.get("reproducer") for part in (finding, *finding.get("members", ()))}
            for script in filter(None, scripts):
                found[finding["level"]] |= _shown_by(script)
    return {level: sorted(faults) for level, faults in found.items()}


def _shown_by(script: str) -> set[str]:
    fails, met = _run(script, set(switch.on))
    return to_blame(met, lambda faults: _run(script, faults)[0]) if fails else set()


def _run(script: str, faults: set[str]) -> tuple[bool, set[str]]:
    """Whether it fails with just these faults, and which of them it meets."""
    # In a file, since the script may crash.
    with tempfile.TemporaryFile(buffering=0) as met:

        def note(fault: str) -> bool:
            return fault in switch.met or bool(met.write(f"{fault}\n".encode()))

        def passes() -> bool:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            switch.permit = note
            try:
                with switch.only(faults):
                    exec(compile(script, "reproducer.py", "exec"), {"__name__": "__main__"})
            except BaseException as error:
                return isinstance(error, SystemExit) and not error.code
            return True

        passed = in_child(passes, _SECONDS)
        met.seek(0)
        return not passed, set(met.read().decode().split())


if __name__ == "__main__":
    # Importing torch plants the faults. Optimizers would import Dynamo again in each child.
    import torch._dynamo  # noqa: F401

    print(json.dumps(reported(json.loads(Path(sys.argv[1]).read_text()))))
