"""Keeps a small, varied set of seeds for an API."""

from collections.abc import Iterable

from deeprel.model.api import Seed
from deeprel.model.expr import Tensor, kind_of, tensors_in
from executor_svc.worker.seeding.admit import NO_RESULT
from executor_svc.worker.seeding.scaling import SMALL, total_size
from executor_svc.worker.values.arguments import mode_of
from executor_svc.worker.values.features import features


def varied(seeds: Iterable[Seed], limit: int, modes: int = 0) -> list[Seed]:
    """The best first, then each time the one that shows the most that is new.

    Past the limit, up to `modes` more are kept that each have a mode of their own.
    """
    ranked = [(seed, _aspects(seed)) for seed in sorted(seeds, key=_flaws)]
    if ranked and ranked[0][0].result_kind != NO_RESULT:
        ranked = [item for item in ranked if item[0].result_kind != NO_RESULT]
    chosen: list[Seed] = []
    shown: set[object] = set()
    while ranked and len(chosen) < limit:
        best = max(ranked, key=lambda item: len(item[1] - shown) - _flaws(item[0])[1])
        best = best if chosen else ranked[0]
        if chosen and not best[1] - shown:
            break
        ranked.remove(best)
        chosen.append(best[0])
        shown |= best[1]
    known = {(), *(mode_of(seed.arguments) for seed in chosen)}
    by_mode = {mode_of(seed.arguments): seed for seed, _ in reversed(ranked)}
    return chosen + [seed for mode, seed in by_mode.items() if mode not in known][:modes]


def _flaws(seed: Seed) -> tuple[bool, int, int, int]:
    tensors = tensors_in(list(seed.arguments.values()))
    size = total_size(seed.arguments)
    odd = len(features(seed.arguments) - {"scalar"}) * 2 + (size > 8 * SMALL) * 3
    odd += bool(tensors) and max(tensor.size for tensor in tensors) < 3
    plain = any(tensor.dtype == "float32" and not tensor.form for tensor in tensors)
    return seed.result_kind == NO_RESULT, odd, (not plain) + (size > SMALL), abs(size - 20) // 12


def _aspects(seed: Seed) -> set[object]:
    found: set[object] = {seed.signature}
    for name, value in seed.arguments.items():
        detail: object = kind_of(value)
        if type(value) is Tensor:
            detail = (len(value.shape), value.form, value.dtype[:3])
        elif type(value) in (bool, str):
            detail = value
        elif type(value) is int:
            detail = (value > 0) - (value < 0)
        found |= {(seed.signature, name), (seed.signature, name, detail)}
    return found
