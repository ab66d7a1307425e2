"""Work that takes several requests in a row, on as many threads as there are workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from coordinator.campaign.context import Context

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(
    context: Context, phase: str, work: Callable[[T], R], items: Sequence[T]
) -> Iterator[tuple[T, R]]:
    """Yields in order, on the campaign's thread. `work` must leave the campaign unchanged."""
    threads = ThreadPoolExecutor(context.workers)
    try:
        results = threads.map(work, items)
        for done, item in enumerate(items):
            context.enter_phase(phase, done, len(items))
            yield item, next(results)
    finally:
        threads.shutdown(cancel_futures=True)
