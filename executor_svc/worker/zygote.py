"""Imports the library once, runs no operation, and forks a child whenever one is needed."""

from __future__ import annotations

import dataclasses
import gc
import os
import signal
import socket
import traceback
import warnings
from typing import TYPE_CHECKING, Any

from deeprel.model.jobs import LawProfile
from executor_svc.worker.run import confine, frames, native

if TYPE_CHECKING:
    from executor_svc.worker.run.runtime import Runtime

_OBJECTS_PER_COLLECTION = 50_000


def main(descriptor: int) -> None:
    pipe = socket.socket(fileno=descriptor)
    try:
        runtime = _load(pipe, *frames.receive(pipe))
        _serve(pipe, runtime)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    # The supervisor is gone. Take along whatever the library has started, such as a compiler.
    os.killpg(0, signal.SIGKILL)


def _load(
    pipe: socket.socket,
    library: str,
    device: str,
    modules: list[str],
    tolerances: dict[str, tuple[float, float]],
) -> Runtime:
    scratch = os.getcwd()
    os.environ.update(HOME=scratch, TMPDIR=scratch, XDG_CACHE_HOME=scratch)
    missing = confine.confine(scratch, uses_device=device != "cpu")
    warnings.simplefilter("ignore")
    # Imported only now, so that an interpreter without NumPy gets a message too.
    from executor_svc.worker.loading import LoadError, describe_target, load_runtime

    try:
        runtime = load_runtime(library, device, modules)
    except LoadError as error:
        frames.send(pipe, ("refused", str(error)))
        raise EOFError from error
    from executor_svc.worker.oracle.compare import TOLERANCES
    from executor_svc.worker.run.oracles import Oracles

    TOLERANCES.update(tolerances)
    adapter = runtime.adapter
    oracles = adapter.oracles or Oracles()
    description = {
        "target": describe_target(library, runtime),
        "twins": [twin.form for twin in adapter.twins],
        "profiles": [twin.profile for twin in adapter.twins],
        "check_errors": list(adapter.check_errors),
        "bug_template": adapter.bug_template,
        "warnings": missing,
        "stages": [stage.profile for stage in adapter.compilers.usable_stages()],
        "missing_stages": adapter.compilers.missing_stages(),
        "common_apis": adapter.compilers.common_apis.split(),
        "compiler_bug_template": adapter.compilers.bug_template,
        "has_references": adapter.oracles is not None,
        "laws": [LawProfile(law.name, tuple(law.apis.split())) for law in oracles.laws],
        "backends": adapter.backends and adapter.backends.profile,
        "limits": [tuple(limit) for limit in oracles.limits],
        "tensor_type": f"{adapter.prefix}.{adapter.compilers.tensor_type}",
    }
    native.prepare_frames()
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    frames.send(pipe, ("ready", description))
    native.use_huge_pages()
    return runtime


def _serve(pipe: socket.socket, runtime: Runtime) -> None:
    from executor_svc.worker import child

    ended: list[int] = []
    while True:
        mark, descriptors, _, _ = socket.recv_fds(pipe, 1, 3)
        if not mark:
            return
        command, argument = frames.receive(pipe)
        answer: Any = None
        if command == "fork":
            answer = os.fork()
            if answer == 0:
                pipe.close()
                child.main(runtime, descriptors, argument)
            for descriptor in descriptors:
                os.close(descriptor)
        elif command == "catalog":
            runtime.catalog = {api.name: dataclasses.replace(api, snippets=()) for api in argument}
            gc.freeze()
        else:
            os.kill(argument, signal.SIGKILL)
            if command == "wait":
                answer = os.waitstatus_to_exitcode(os.waitpid(argument, 0)[1])
            else:
                ended.append(argument)
        frames.send(pipe, answer)
        ended = [pid for pid in ended if os.waitpid(pid, os.WNOHANG)[0] == 0]
