"""A fault that any library can have, for crash_cost.py."""

import os
from typing import Any


def operate_and_abort(x: Any, tag: int) -> None:
    _ = x + x
    os.abort()
