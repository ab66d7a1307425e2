"""Times `deeprel report` on a workdir's latest campaign, and on one with ten times its results.

The workdir is only read. Processor time covers the command and the coordinator that it starts.
"""

import argparse
import json
import resource
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from campaigns import DEEPREL
from google.protobuf.message import Message

from coordinator.store.campaigns import stored_campaign
from coordinator.store.database import FILE_NAME, open_for_reading
from deeprel.v1.coordinator_pb2 import ReportedFinding
from deeprel.v1.executor_pb2 import FuzzRequest, FuzzResponse
from deeprel.v1.model_pb2 import Api, Finding

# By table: the column that tells a copy from its original, and the messages that reports read.
_TABLES: dict[str, tuple[str, dict[str, type[Message]]]] = {
    "apis": ("name", {"api": Api}),
    "sources": ("name", {"relations": FuzzRequest}),
    "disagreement_groups": ("source", {"finding": Finding, "waiting": FuzzResponse}),
    "results": ("fingerprint", {"finding": ReportedFinding}),
}
_NAMES = {
    "Api": ("name", "aliases"),
    "Relation": ("source", "partner"),
    "Finding": ("fingerprints", "causes", "apis"),
}
_REPORTS = {
    "text": ["--format=text"],
    "text --all": ["--format=text", "--all"],
    "json": ["--format=json"],
    "html": ["--format=html"],
}


def copy_store(workdir: Path, copy: Path, times: int) -> None:
    latest = stored_campaign(open_for_reading(workdir), "")
    copy.mkdir()
    with closing(sqlite3.connect(copy / FILE_NAME)) as store:
        address = f"{(workdir / FILE_NAME).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as original:
            original.backup(store)
        store.row_factory = sqlite3.Row
        for campaign in (latest.id, *(member.campaign for member in latest.members)):
            for table in _TABLES:
                _multiply(store, table, campaign, times)
        store.commit()


def _multiply(store: sqlite3.Connection, table: str, campaign: str, times: int) -> None:
    key, messages = _TABLES[table]
    for row in store.execute(f"SELECT * FROM {table} WHERE campaign = ?", [campaign]).fetchall():
        for number in range(1, times):
            values, suffix = dict(row), f"_{number}"
            values[key] += suffix
            for column, kind in messages.items():
                if values[column]:
                    message = kind.FromString(values[column])
                    _rename(message, suffix)
                    values[column] = message.SerializeToString()
            gaps = ", ".join("?" * len(values))
            store.execute(f"INSERT INTO {table} VALUES ({gaps})", list(values.values()))


def _rename(message: Any, suffix: str) -> None:
    names = _NAMES.get(message.DESCRIPTOR.name)
    for field, value in message.ListFields():
        if names and field.name in names:
            if field.is_repeated:
                value[:] = [name + suffix for name in value]
            else:
                setattr(message, field.name, value + suffix)
        elif not names and field.message_type and not field.message_type.GetOptions().map_entry:
            for part in value if field.is_repeated else [value]:
                _rename(part, suffix)


def run(workdir: Path, *arguments: str) -> bytes:
    # Neither a deeprel.toml nor the environment may send it to another store.
    command = [DEEPREL, *arguments, f"--workdir={workdir}", "--server=", "--database="]
    return subprocess.run(command, cwd=workdir, stdout=subprocess.PIPE, check=True).stdout


def measure(workdir: Path, repeats: int, *arguments: str) -> tuple[float, float]:
    """The least wall time and the least processor time."""
    walls, processors = [], []
    for _ in range(repeats):
        started, used = time.monotonic(), _processor_seconds()
        run(workdir, *arguments)
        walls.append(time.monotonic() - started)
        processors.append(_processor_seconds() - used)
    return min(walls), min(processors)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--times", type=int, default=10, help="the size of the larger store")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        for copy, times in ((small, 1), (large, options.times)):
            copy_store(options.workdir, copy, times)
            report = json.loads(run(copy, "report", "--format=json"))
            sizes = (f"{len(report[part]):,} {part}" for part in ("findings", "relations", "apis"))
            print(f"x{times}: {', '.join(sizes)}")
        # A ratio that includes this would hide much of a superlinear step.
        wall, processor = measure(small, options.repeats, "campaigns")
        print(f"start-up, in each figure below: wall {wall:.2f} s, processor {processor:.2f} s")
        for name, arguments in _REPORTS.items():
            before, after = (
                measure(copy, options.repeats, "report", *arguments) for copy in (small, large)
            )
            figures = (
                f"{clock} {one:.2f} -> {many:.2f} s (x{many / one:.1f})"
                for clock, one, many in zip(("wall", "processor"), before, after, strict=True)
            )
            print(f"{name}: {', '.join(figures)}")


if __name__ == "__main__":
    main()
