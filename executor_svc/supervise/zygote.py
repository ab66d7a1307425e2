"""The supervisor's handle on the process that holds the imported library."""

import contextlib
import fcntl
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from executor_svc.supervise import variables
from executor_svc.supervise.scratch import Scratch
from executor_svc.worker.loading import LATE_MODULES_VARIABLE
from executor_svc.worker.run import frames
from executor_svc.worker.run.oracles import REFERENCES

_BOOT = Path(__file__).parents[1] / "worker" / "boot.py"
_START_SECONDS = 600
# What glibc says, from 2.41 on, of libraries such as torch 1.10 to 1.12.
_NEEDS_EXECUTABLE_STACK = "cannot enable executable stack"


class TargetError(Exception):
    """The target cannot be used. The text is a whole message for the user."""


class StoppingError(Exception):
    """The executor is shutting down, so a child's death says nothing of its call."""


@dataclass(frozen=True)
class TargetOptions:
    library: str
    python: str
    device: str = "cpu"
    modules: tuple[str, ...] = ()
    tolerances: tuple[tuple[str, tuple[float, float]], ...] = ()


class Zygote:
    def __init__(self, options: TargetOptions, setting: tuple[str, str] | None = None) -> None:
        self.options = options
        self._setting = dict([setting] if setting else [])
        self._variants: list[Zygote] = []
        self._lock = threading.Lock()
        self._scratch = Scratch()
        self._lifeline: io.FileIO | None = None
        self._executable_stack = False
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe = socket.socket(socket.AF_UNIX)
        self._catalog: object = None
        self._closed = False
        self.generation = 0
        # Whether a child has ever started the device.
        self.device_works = False

    @property
    def pid(self) -> int:
        return self._process.pid if self._process else 0

    def start(self) -> dict[str, Any]:
        """Returns what the adapter says of the target."""
        try:
            return self._start()
        except TargetError as error:
            if _NEEDS_EXECUTABLE_STACK not in str(error):
                raise
        self._kill()
        self._executable_stack = True
        return self._start()

    def _start(self) -> dict[str, Any]:
        python = shutil.which(self.options.python)
        if python is None:
            raise TargetError(
                f"{self.options.python} is no program that can be run. "
                "Give --python the path of an interpreter, such as .venv/bin/python."
            )
        self._pipe.close()
        self._pipe, theirs = socket.socketpair()
        is_reference = self.options.library == REFERENCES[1]
        environment = variables.for_zygote(
            self.options.device, self._executable_stack, is_reference
        )
        their_lifeline, our_lifeline = os.pipe()
        self._lifeline = io.FileIO(our_lifeline, "w")
        with tempfile.TemporaryFile() as log:
            try:
                self._process = subprocess.Popen(
                    [os.path.abspath(python), str(_BOOT), str(theirs.fileno())],
                    cwd=self._scratch.path,
                    env=environment | self._setting,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    pass_fds=[theirs.fileno(), their_lifeline],
                    process_group=0,
                )
                theirs.close()
                _kill_group_on_hangup(self._process.pid, their_lifeline, our_lifeline)
                os.close(their_lifeline)
                self._pipe.settimeout(_START_SECONDS)
                options = self.options
                settings = (list(options.modules), dict(options.tolerances))
                frames.send(self._pipe, (options.library, options.device, *settings))
                state, description = frames.receive(self._pipe)
            except (EOFError, OSError) as error:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines()
                raise TargetError(
                    f"{python} ended while loading {self.options.library}"
                    f"{f' ({lines[-1]})' if lines else ''}. "
                    "Check that it is Python 3.9 or later and can import the library."
                ) from error
        if state != "ready":
            raise TargetError(description)
        self.generation += 1
        return dict(description)

    def fork(self, descriptors: Sequence[int], memory_bytes: int) -> tuple[int, int]:
        """The child's process id, and the generation of the zygote that made it."""
        with self._lock:
            try:
                return self._ask("fork", memory_bytes, descriptors), self.generation
            except (EOFError, OSError):
                self._restart()
                return self._ask("fork", memory_bytes, descriptors), self.generation

    def end(self, pid: int, generation: int, wait: bool = False) -> int | None:
        """Kills a child. With `wait`, returns its exit code, negative for a signal.

        None if its zygote has died, and so has taken it along.
        """
        with self._lock, contextlib.suppress(EOFError, OSError):
            if generation == self.generation:
                return int(self._ask("wait" if wait else "kill", pid) or 0)
        return None

    def share_catalog(self, apis: object) -> None:
        """Children that are forked from now on know the catalog."""
        with self._lock:
            if self._catalog is None:
                self._catalog = apis
                # If the zygote has died, the next one gets it.
                with contextlib.suppress(EOFError, OSError):
                    self._ask("catalog", apis)

    def import_modules_late(self) -> None:
        """From now on each child imports the --modules, which may have started the device here."""
        with self._lock:
            if self.options.modules and not (
                self.device_works or LATE_MODULES_VARIABLE in self._setting
            ):
                self._setting[LATE_MODULES_VARIABLE] = "1"
                self._restart()

    def variant(self, setting: tuple[str, str]) -> "Zygote":
        """Another one, closed with this one: with one more variable, or with the references."""
        self.check_open()
        if setting == REFERENCES:
            variant = Zygote(TargetOptions(setting[1], sys.executable))
        else:
            variant = Zygote(self.options, setting)
        self._variants.append(variant)
        try:
            variant.start()
        except TargetError:
            # A kill from outside says nothing of the setting, whose twin would be lost for good.
            if not variant._was_killed():
                raise
            variant._restart()
        return variant

    def close(self) -> None:
        self._closed = True
        for variant in self._variants:
            variant.close()
        self._kill()
        self._scratch.remove()

    def check_open(self) -> None:
        if self._closed:
            raise StoppingError

    def _restart(self) -> None:
        self.check_open()
        self._kill()
        self.start()
        if self._catalog is not None:
            self._ask("catalog", self._catalog)

    def _was_killed(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process is not None and self._process.wait(1) == -signal.SIGKILL
        return False

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        if self._lifeline:
            self._lifeline.close()

    def _ask(self, command: str, argument: object, descriptors: Sequence[int] = ()) -> Any:
        socket.send_fds(self._pipe, [b"."], descriptors)
        frames.send(self._pipe, (command, argument))
        return frames.receive(self._pipe)


def _kill_group_on_hangup(group: int, *ends: int) -> None:
    """Has the kernel kill the group once either end of a pipe closes, however its holder died."""
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETOWN, -group)
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
