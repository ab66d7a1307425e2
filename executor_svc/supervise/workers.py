"""Workers: each has one child at a time, watches it, and replaces it when it dies."""

import contextlib
import fcntl
import math
import os
import re
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from deeprel.model.finding import Outcome, Status
from executor_svc.supervise import usage
from executor_svc.supervise.deaths import outcome_of
from executor_svc.supervise.zygote import TargetError, Zygote
from executor_svc.worker.run import board as cells
from executor_svc.worker.run import device, frames
from executor_svc.worker.run.board import Board, Death

# What a child may allocate beyond the imported library.
MEMORY_BYTES = 1 << 30
_COMPILER_BYTES = 4 << 30
DEFAULT_SECONDS = 10.0
_MAX_RESIDENT_GROWTH = 3 << 29
_RECYCLE_AT_GROWTH = 300 << 20
_COMPILER_GROWTH = 200 << 20
# For children that are mostly idle, and have little to lose: there are many of them.
HELPER_GROWTH = 100 << 20
_POLL_MS = 40
_LOG_TAIL_BYTES = 24_000
_MAX_DEATHS = 400
_MAX_LOG_BYTES = 16 << 20
_MAX_ATTEMPTS = 3
# Kernels that load on first use take up the host's memory too.
_GROWTH_FACTOR_ON_DEVICE = 3


class WorkerError(Exception):
    """Our own code failed in the child."""


class _ZygoteDiedError(Exception):
    """The child died with it, which says nothing of its call."""


class _StartError(Exception):
    """The child could not start the device."""


class Worker:
    def __init__(
        self,
        zygote: Zygote,
        answer: Callable[[Any], Outcome] = lambda question: Outcome(Status.NOT_RUN),
        compiler: "Worker | None" = None,
        usual_bytes: int = MEMORY_BYTES,
    ) -> None:
        self._zygote = zygote
        self._on_device = zygote.options.device != "cpu"
        self._answer = answer
        self._compiler = compiler
        # For examining, whose many fresh children would lose the caches that fuzzing has filled.
        self.spare = Worker(zygote, answer) if compiler else self
        # For reproducers, which must run without the shortcuts that the other children take.
        self.for_scripts = Worker(zygote) if compiler else self
        # It keeps a compiler warm, and may use more memory, as a C++ compiler does.
        self.for_programs = Worker(zygote, usual_bytes=_COMPILER_BYTES) if compiler else self
        self._in_use = threading.Lock()
        self._board_file = os.memfd_create("board")
        os.ftruncate(self._board_file, cells.SIZE)
        self.board = Board(self._board_file)
        self._log = os.memfd_create("log")
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)
        self._pipe: socket.socket | None = None
        self._generation = 0
        self._usual_bytes = self._memory_bytes = usual_bytes
        self._loaded_bytes = 0
        self.pid = 0

    def discard(self, memory_bytes: int = 0) -> None:
        """The next job gets a fresh child, which may allocate so much."""
        self._end(wait=False)
        self._memory_bytes = memory_bytes or self._usual_bytes

    @contextlib.contextmanager
    def for_compiling(self) -> Iterator["Worker"]:
        """Starting a compiler takes seconds, so one child that seldom dies is kept for that."""
        compiler = self._compiler
        if compiler is None or not compiler._in_use.acquire(blocking=False):
            yield self
            return
        try:
            compiler.board.clear()
            yield compiler
            compiler.tidy(2 * _RECYCLE_AT_GROWTH)
        finally:
            compiler._in_use.release()

    def run(
        self,
        job: str,
        payload: object,
        on_event: Callable[[Any], object],
        deaths: list[Death] | None = None,
        seconds: float = math.inf,
    ) -> Death | None:
        """Runs a job until it ends, the child dies, or so many seconds of wall time have passed.

        A job that was cut short through no fault of its own leaves no trace, and is run again.
        """
        saved, deadline = self.board.save(), time.monotonic() + seconds
        message = job, payload, [tuple(death) for death in deaths or ()]
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            events: list[Any] = []
            try:
                death = self._attempt(message, events, deadline)
                break
            except _ZygoteDiedError:
                # Only a call that kills the zygote itself is so unlucky each time.
                death = self._located(Outcome(Status.CRASH, None, "SIGKILL"))
            except _StartError as error:
                if not attempts_left:
                    raise TargetError(self._cannot_start(str(error))) from error
                self._zygote.import_modules_late()
            if attempts_left:
                self.board.restore(saved)
        for event in events:
            on_event(event)
        return death

    def _attempt(self, message: object, events: list[Any], deadline: float) -> Death | None:
        if self._pipe and _readable(self._pipe, 0):
            # An idle child has nothing to say, so it is gone.
            self._end(wait=False)
        pipe = self._pipe or self._fork()
        self.board.cells[cells.INDEX] = -1
        self.board.cells[cells.STAGE] = cells.PREPARING
        self.board.cells[cells.SIGNAL] = self.board.cells[cells.DEVICE_LOST] = 0
        self.board.allow(DEFAULT_SECONDS)
        os.ftruncate(self._log, 0)
        try:
            frames.send(pipe, message)
            while (stop := self._wait(pipe, deadline)) is None:
                kind, content = frames.receive(pipe)
                if kind == "question":
                    frames.send(pipe, self._answer(content))
                elif kind == "event":
                    events.append(content)
                else:
                    return self._finish(kind, content)
        except (EOFError, OSError, ValueError):
            stop = Status.CRASH
        except BaseException:
            self.discard()
            raise
        return self._death(stop)

    def run_to_end(self, job: str, payload: object, on_event: Callable[[Any], object]) -> None:
        """Runs a job in as many children as it takes. Each is told how the earlier ones died."""
        deaths: list[Death] = []
        while len(deaths) < _MAX_DEATHS and (death := self.run(job, payload, on_event, deaths)):
            if death.step < 0:
                raise WorkerError(f"the child died before {job} began: {death.outcome.message}")
            # Only the newest log is still needed.
            deaths[-1:] = [d._replace(outcome=Outcome(d.outcome.status)) for d in deaths[-1:]]
            deaths.append(death)

    def collect(self, job: str, payload: object) -> list[Any]:
        events: list[Any] = []
        self.run_to_end(job, payload, events.append)
        return events

    def _fork(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        # An address-space limit breaks device drivers; there, `_wait` watches resident memory.
        limit = 0 if self._on_device else self._memory_bytes
        self.board.cells[cells.STARTED_BYTES] = 0
        with theirs:
            descriptors = (theirs.fileno(), self._board_file, self._log)
            self.pid, self._generation = self._zygote.fork(descriptors, limit)
        ours.settimeout(60)
        self._pipe = ours
        return ours

    def _wait(self, pipe: socket.socket, deadline: float) -> Status | None:
        """None once there is something to read; else why the child must be stopped."""
        tick, started, blocked, last = -1, 0.0, 0.0, 0.0
        while time.monotonic() < deadline:
            if _readable(pipe, _POLL_MS):
                return None
            if os.fstat(self._log).st_size > _MAX_LOG_BYTES:
                os.ftruncate(self._log, 0)
            now = time.monotonic()
            if tick != self.board.cells[cells.TICK]:
                tick, blocked = self.board.cells[cells.TICK], 0.0
                started = usage.cpu_seconds(self.pid)
            else:
                # Time spent waiting for a busy processor is not the call's.
                blocked += now - last if usage.is_waiting(self.pid) else 0.0
                spent = max(usage.cpu_seconds(self.pid) - started, blocked)
                if spent * 1000 > self.board.cells[cells.ALLOWANCE_MS]:
                    return Status.TIMEOUT
                if self._growth() > max(_MAX_RESIDENT_GROWTH, self._usual_bytes):
                    return Status.OUT_OF_MEMORY
            last = now
        return Status.TIMEOUT

    def _growth(self) -> int:
        if self._on_device:
            started = self.board.cells[cells.STARTED_BYTES]
            grown = device.private_bytes(self.pid) - started if started else 0
            return grown // _GROWTH_FACTOR_ON_DEVICE
        # A child does not inherit the library's mapped pages, so counting them would hide growth.
        return device.private_bytes(self.pid) - device.private_bytes(self._zygote.pid)

    def _finish(self, kind: str, content: Any) -> Death | None:
        death = self._located(Outcome(Status.NOT_RUN)) if kind == "spoiled" else None
        if kind != "done" or content:
            self._end(wait=False)
        self._check_started(str(content))
        if kind == "error":
            raise WorkerError(content)
        return death

    def _death(self, status: Status) -> Death:
        self._zygote.check_open()
        number = self.board.cells[cells.SIGNAL]
        size = os.fstat(self._log).st_size
        log = os.pread(self._log, _LOG_TAIL_BYTES, max(0, size - _LOG_TAIL_BYTES))
        death = self._located(Outcome(status))
        code = self._end(wait=status is Status.CRASH and not number)
        if code is None:
            self._zygote.check_open()
            raise _ZygoteDiedError
        text = log.decode(errors="replace")
        if status is Status.CRASH or number:
            lost_device = bool(self.board.cells[cells.DEVICE_LOST])
            death = death._replace(outcome=outcome_of(number, code, text, lost_device))
        self._check_started(f"it ended in {death.outcome.error or status.value}")
        return death

    def _check_started(self, log: str) -> None:
        if self.board.cells[cells.STAGE] == cells.STARTING_DEVICE:
            raise _StartError(log)
        self._zygote.device_works |= self.board.cells[cells.STARTED_BYTES] > 0

    def _cannot_start(self, log: str) -> str:
        options = self._zygote.options
        # After a traceback's last indented line comes the error, and then any advice.
        lines = [line for line in re.split(r"(?m)^ .*\n", log)[-1].splitlines() if line.strip()]
        return (
            f"{options.library} cannot start {options.device} ({''.join(lines[:1])[:300]}). "
            f"Check that {options.python} can use it outside deeprel. "
            "If its memory is short, give fewer --workers."
        )

    def _located(self, outcome: Outcome) -> Death:
        board = self.board.cells
        return Death(board[cells.INDEX], board[cells.SLOT], board[cells.STAGE], outcome)

    def _end(self, wait: bool) -> int | None:
        if self._pipe is None:
            return 0
        code = self._zygote.end(self.pid, self._generation, wait)
        self._pipe.close()
        self._pipe, self.pid, self._loaded_bytes = None, 0, 0
        return code

    def tidy(self, growth: int = _RECYCLE_AT_GROWTH) -> None:
        """Replaces a child that has grown, or that had another memory limit."""
        if self._memory_bytes != self._usual_bytes:
            self.discard()
        elif self.pid:
            grown = self._growth()
            if self._usual_bytes > MEMORY_BYTES:
                # Loading a compiler is no growth, and would only be repeated.
                self._loaded_bytes = self._loaded_bytes or grown
                growth += self._loaded_bytes + _COMPILER_GROWTH
            if grown > growth:
                self.discard()


def _readable(pipe: socket.socket, milliseconds: int) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(milliseconds))
