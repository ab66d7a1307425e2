"""The workers of one executor."""

import contextlib
import queue
import threading
import time
from collections.abc import Iterator
from typing import Any

from deeprel.model.expr import Expr
from deeprel.model.finding import Outcome, Status
from executor_svc.supervise import usage
from executor_svc.supervise.peers import Peers
from executor_svc.supervise.workers import HELPER_GROWTH, Worker
from executor_svc.supervise.zygote import TargetError, Zygote
from executor_svc.worker.run.board import CALLING
from executor_svc.worker.run.oracles import PEER, REFERENCES

Setting = tuple[str, str]
# The library as it is, for the calls that peers send.
_AS_LOADED = ("", "")


class Pool:
    def __init__(self, zygote: Zygote, size: int, peers: Peers | None = None) -> None:
        self.size = size
        self.peers = peers or Peers()
        self._zygote = zygote
        self._elsewhere = _Elsewhere(zygote)
        compiler = Worker(zygote)
        plain = [Worker(zygote, self._answer, compiler) for _ in range(size)]
        self._workers = [compiler, *(one for worker in plain for one in _with_helpers(worker))]
        self._idle: queue.Queue[Worker] = queue.Queue()
        for worker in plain:
            self._idle.put(worker)

    @contextlib.contextmanager
    def worker(self) -> Iterator[Worker]:
        worker = self._idle.get()
        try:
            worker.board.clear()
            yield worker
            worker.tidy()
            worker.for_programs.tidy()
            worker.spare.tidy(HELPER_GROWTH)
            worker.for_scripts.tidy(HELPER_GROWTH)
        except BaseException:
            worker.discard()
            raise
        finally:
            self._idle.put(worker)

    def reference_worker(self) -> contextlib.AbstractContextManager[Worker | None]:
        """It has NumPy, SciPy and mpmath, in our own interpreter. None if those do not load."""
        return self._elsewhere.worker(REFERENCES)

    def run_for_peer(self, call: Expr, seconds: float) -> Outcome:
        """In a child of its own: two executors whose workers waited for each other would hang."""
        return self._elsewhere.run(_AS_LOADED, "counterpart", (call, {}, seconds, False))

    def cpu_seconds(self) -> float:
        pids = {self._zygote.pid, *(w.pid for w in self._workers), *self._elsewhere.pids()}
        return time.process_time() + sum(map(usage.cpu_seconds, pids)) + self.peers.cpu_seconds()

    def _answer(self, question: tuple[Setting, Any]) -> Outcome:
        setting, call = question
        if setting[0] == PEER:
            return self.peers.run(setting[1], *call[:3])
        return self._elsewhere.run(setting, "side", call)


def _with_helpers(worker: Worker) -> tuple[Worker, ...]:
    return worker, worker.spare, worker.for_scripts, worker.for_programs


class _Elsewhere:
    """Runs single calls under a setting that the library reads only as it loads."""

    def __init__(self, zygote: Zygote) -> None:
        self._zygote = zygote
        self._lock = threading.Lock()
        self._zygotes: dict[Setting, Zygote | None] = {_AS_LOADED: zygote}
        self._idle: dict[Setting, list[Worker]] = {_AS_LOADED: []}
        self._workers: list[Worker] = []

    def pids(self) -> list[int]:
        return [one.pid for one in (*self._zygotes.values(), *self._workers) if one]

    def run(self, setting: Setting, job: str, call: object) -> Outcome:
        outcomes: list[Outcome] = []
        with self.worker(setting) as worker:
            death = worker.run(job, call, outcomes.append) if worker else None
        if death and death.stage == CALLING and death.outcome.status is Status.CRASH:
            return death.outcome
        return outcomes[0] if outcomes else Outcome(Status.NOT_RUN)

    @contextlib.contextmanager
    def worker(self, setting: Setting) -> Iterator[Worker | None]:
        worker = self._take(setting)
        try:
            yield worker
        finally:
            if worker:
                worker.tidy(HELPER_GROWTH)
                self._idle[setting].append(worker)

    def _take(self, setting: Setting) -> Worker | None:
        with self._lock:
            if setting not in self._zygotes:
                self._zygotes[setting], self._idle[setting] = None, []
                with contextlib.suppress(TargetError):
                    self._zygotes[setting] = self._zygote.variant(setting)
            zygote = self._zygotes[setting]
            if zygote and not self._idle[setting]:
                self._workers.append(Worker(zygote))
                return self._workers[-1]
            return self._idle[setting].pop() if zygote else None
