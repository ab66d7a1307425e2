"""Times a campaign's own pair tests as plain code: build the inputs, call both sides, compare.

Usage: python bare_loop.py LIBRARY REQUESTS. Prints each source with its tests per CPU-second.
"""

import json
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from deeprel.model import codec
from deeprel.model.expr import Arguments, Expr, Tensor
from deeprel.model.jobs import FuzzRequest
from executor_svc.worker.loading import load_runtime
from executor_svc.worker.oracle.pair import Pair
from executor_svc.worker.run import confine
from executor_svc.worker.run.evaluate import without_unset
from executor_svc.worker.run.runtime import Runtime
from executor_svc.worker.scripts.printing import SourcePrinter
from executor_svc.worker.search.batch import Batch
from executor_svc.worker.values import arrays
from executor_svc.worker.values.features import features

# Past the systematic pass, where a long campaign spends its time and few cases crash.
FIRST_CASE, CASES = 5000, 300
SECONDS, HANG_SECONDS, PATIENCE_SECONDS = 1.0, 0.5, 60


def pair_tests(runtime: Runtime, request: FuzzRequest) -> list[tuple[Pair, Arguments]]:
    tests: list[tuple[Pair, Arguments]] = []

    def note(pair: Pair, arguments: Arguments, tensors: Any) -> bool:
        if applies(pair, arguments, tensors):
            tests.append((pair, arguments))
        return False

    applies, Pair.applies = Pair.applies, note  # type: ignore[assignment]
    batch = Batch(runtime, request, (), resumed=False)
    for index in range(FIRST_CASE, FIRST_CASE + CASES):
        # Such a case may never end, and here no supervisor would stop it.
        if "extreme integer" not in features(batch.cases[index].arguments):
            batch.try_case(index)
    return tests


def as_code(
    runtime: Runtime, expr: Expr, arguments: Arguments, is_outside: bool = False
) -> Callable[[], Any]:
    """What a person would write, with NumPy arrays at hand for the tensors."""
    printer = SourcePrinter(runtime.adapter, {}, {})
    call = printer.text(without_unset(expr, arguments))
    function = _defined(f"lambda {', '.join(map(printer.variable, arguments))}: {call}", runtime)
    makers = [_maker(runtime, value, is_outside) for value in arguments.values()]
    return lambda: function(*[make() for make in makers])


def _maker(runtime: Runtime, value: Expr, is_outside: bool) -> Callable[[], Any]:
    module = runtime.adapter.module
    if type(value) is Tensor and is_outside:
        return arrays.to_array(value).copy
    if type(value) is Tensor and not value.form and value.dtype in np.sctypeDict and value.size:
        array = np.array(arrays.to_array(value))
        if runtime.adapter.prefix == "torch":
            return lambda: module.from_numpy(array).clone()
        make = module.device_put if runtime.adapter.prefix == "jax" else module.constant
        return lambda: make(array)
    return partial(runtime.evaluator.build, value)


@cache
def _defined(code: str, runtime: Runtime) -> Any:
    adapter = runtime.adapter
    modules = {"numpy": np, "np": np, "scipy": scipy, adapter.prefix: adapter.module}
    return eval(code, {**vars(adapter.helpers), **modules})


def ends_soon(test: Callable[[], None]) -> bool:
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        test()
    except KeyboardInterrupt:
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def rate(runtime: Runtime, request: FuzzRequest) -> float:
    runtime.start(as_users_would=True)

    is_torch = runtime.adapter.prefix == "torch"
    equal = runtime.adapter.module.equal if is_torch else np.array_equal

    def run(left: Callable[[], Any], right: Callable[[], Any]) -> None:
        try:
            try:
                first = left()
            finally:
                second = right()
            equal(first, second)
        except Exception:
            pass

    # A campaign, too, drops a partner that hangs.
    by_pair: dict[Pair, list[tuple[Callable[[], Any], Callable[[], Any]]]] = {}
    for pair, arguments in pair_tests(runtime, request):
        left = as_code(runtime, pair.left.expr, arguments)
        right = as_code(
            runtime, pair.right.expr, {**pair.right.defaults, **arguments}, pair.is_outside
        )
        by_pair.setdefault(pair, []).append((left, right))
    ending = (own for own in by_pair.values() if all(ends_soon(partial(run, *t)) for t in own))
    sides = [test for own in ending for test in own]
    tests, started = 0, time.process_time()
    while sides and time.process_time() - started < SECONDS:
        for left, right in sides:
            run(left, right)
        tests += len(sides)
    return tests / (time.process_time() - started)


def main() -> None:
    library, requests = sys.argv[1:]
    confine.confine(os.getcwd(), uses_device=False)
    warnings.simplefilter("ignore")
    runtime = load_runtime(library, "cpu", [])
    for request in codec.loads(Path(requests).read_text()):
        # A source that crashes or hangs prints nothing.
        if os.fork() == 0:
            signal.alarm(PATIENCE_SECONDS)
            confine.limit_memory(1 << 30)
            print(json.dumps([request.source.name, rate(runtime, request)]), flush=True)
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main()
