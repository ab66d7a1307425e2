"""The words of an API's name."""

from __future__ import annotations

import functools
import re


@functools.cache
def name_words(name: str) -> tuple[str, ...]:
    """`torch.nn.MaxPool2d` and `max_pool2d` both give "max", "pool" and "2d"."""
    last = name.rpartition(".")[2]
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|\d[dD]", last))


def without_rank(name: str) -> str:
    """The forms of an operation for each rank are copies of each other."""
    return re.sub(r"\dd", "", name)
