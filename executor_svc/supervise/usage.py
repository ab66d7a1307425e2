"""What the kernel knows of a process. A process that is gone counts as zero."""

import os
from pathlib import Path

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def _fields(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


def cpu_seconds(pid: int) -> float:
    """User and system time, with that of the children that it has waited for."""
    return sum(map(int, _fields(pid)[11:15])) / _TICKS_PER_SECOND


def is_waiting(pid: int) -> bool:
    return _fields(pid)[:1] == ["S"]
