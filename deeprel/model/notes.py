"""What one batch of a source tells the next. They travel encoded, as `learned`."""

from __future__ import annotations

from deeprel.model.record import record


@record
class GroupReported:
    # The partner or the twin's form; empty for the source alone.
    owner: str
    group: str


@record
class OutcomeSeen:
    # The kinds of the arguments and of the result, or the kernels that ran.
    kinds: str


@record
class ChildDied:
    index: int
    owner: str
    # It ran out of time or memory, which costs far more than a crash.
    costly: bool
    changes: tuple[str, ...]


@record
class SystematicPass:
    cases: int
    # Compressed: for each case so far, whether the source accepted it.
    flags: bytes
