"""Fuzzes an older release of a library, and counts the bugs that the installed one no longer has.

Its maintainers have fixed those, so they are real without any reader's word.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from campaigns import DEEPREL, add_keep_option, fuzz, workdirs


def replayed(workdir: Path, python: str, ids: list[str]) -> dict[str, bool | None]:
    """Whether each finding fails there. None if it cannot run."""
    command = [DEEPREL, "replay", f"--workdir={workdir}", f"--python={python}", "--format=json"]
    done = subprocess.run([*command, *ids], stdout=subprocess.PIPE, check=False)
    return {row["id"]: row["present"] for row in json.loads(done.stdout)["findings"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("python", help="the interpreter that has the older release")
    parser.add_argument("--budget", default="20m")
    add_keep_option(parser)
    options = parser.parse_args()
    with workdirs(options.keep) as folder:
        workdir = folder / f"{options.library}-older"
        chosen = f"--budget={options.budget}", f"--python={options.python}"
        findings = fuzz(options.library, workdir, *chosen, suites=()).report["findings"]
        bugs = {finding["id"]: finding for finding in findings if finding["level"] == "bug"}
        now = replayed(workdir, sys.executable, list(bugs))
        gone = [name for name in bugs if now[name] is False]
        # One that comes and goes says nothing of a fix.
        before = replayed(workdir, options.python, gone) if gone else {}
    fixed = [bugs[name] for name in gone if before[name]]
    for bug in fixed:
        print(bug["id"], bug["impact"], bug["title"])
    states = Counter(now.values())
    print(f"\n{len(bugs)} bugs: {states[True]} still fail, {states[None]} cannot run")
    print(f"{len(gone) - len(fixed)} do not fail again on the older release")
    print(f"{len(fixed)} are fixed: {dict(Counter(bug['impact'] for bug in fixed))}")


if __name__ == "__main__":
    main()
