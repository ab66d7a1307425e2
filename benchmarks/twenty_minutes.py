"""Runs a default campaign, prints its figures, and draws the sample for a reader.

It leaves LIBRARY.json, the report, and LIBRARY-sample.json in the folder.
"""

import argparse
import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

from campaigns import fuzz
from figures import figures
from sample import draw


def use_commit(commit: str, folder: Path) -> None:
    """From here on, the command runs that commit's code."""
    root = Path(__file__).resolve().parents[1]
    archive = subprocess.run(["git", "archive", commit], cwd=root, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    os.environ["PYTHONPATH"] = str(folder.resolve())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("library")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", help="the interpreter that has the library")
    parser.add_argument("--commit", help="measure this commit of deeprel, for its report alone")
    options = parser.parse_args()
    folder, library = options.folder, options.library
    if options.commit:
        use_commit(options.commit, folder / options.commit)
    chosen = [f"--python={options.python}"] if options.python else []
    run = fuzz(library, folder / library, "--budget=20m", *chosen, suites=())
    (folder / f"{library}.json").write_text(json.dumps(run.report))
    if options.commit:
        return
    (folder / f"{library}-sample.json").write_text(json.dumps(draw(run.report, 0), indent=1))
    for name, value in figures(run.report).items():
        print(f"{name}: {value}")
    preparation = run.stats["uncached_seconds"]
    print(f"preparation on top of the budget: {preparation:.0f} s")
    print(f"the first pass ends after: {run.first_pass_seconds - preparation:.0f} s")
    print(f"peak memory: {run.peak_gigabytes:.1f} GB, store: {run.store[-1][1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
