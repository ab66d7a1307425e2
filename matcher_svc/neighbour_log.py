"""The neighbour lists computed so far, one line each, so that none is computed twice."""

import contextlib
import functools
import json
from pathlib import Path

Neighbours = list[tuple[str, float]]


class NeighbourLog:
    def __init__(self, path: Path) -> None:
        self._path = path

    @functools.cached_property
    def _lines(self) -> dict[str, list[str]]:
        """Kept as text until asked for, which takes a quarter of the memory."""
        lines: dict[str, list[str]] = {}
        with contextlib.suppress(OSError), self._path.open(errors="replace") as file:
            for line in file:
                api, _, record = line.partition("\t")
                lines.setdefault(api, []).append(record)
        return lines

    def get(self, api: str, count: int) -> Neighbours | None:
        for record in self._lines.get(api, ()):
            # A process that was killed may have left half a line.
            with contextlib.suppress(ValueError, TypeError):
                asked, found = json.loads(record)
                if asked >= count:
                    return [(name, score) for name, score in found[:count]]
        return None

    def add(self, api: str, count: int, found: Neighbours) -> None:
        record = json.dumps([count, found], separators=(",", ":"))
        self._lines.setdefault(api, []).append(record)
        with contextlib.suppress(OSError), self._path.open("a") as file:
            file.write(f"{api}\t{record}\n")
