"""Turns off the stack trace that a failed CHECK prints."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import re

import tensorflow as tf

# The name holds the release of Abseil, so it is looked up among the library's symbols.
_SETTER = re.compile(rb"_ZN4absl\d+lts_\d+12log_internal27SetMaxFramesInLogStackTraceEi")
_SYMBOL_TABLE_BYTES = 32 << 20


def silence_check_traces() -> None:
    """Naming its frames takes about a second for each crash, and the worker logs its own."""
    path = os.path.join(os.path.dirname(tf.__file__), "libtensorflow_framework.so.2")
    with contextlib.suppress(OSError, AttributeError), open(path, "rb") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = _SETTER.search(content[:_SYMBOL_TABLE_BYTES])
        if found:
            getattr(ctypes.CDLL(path), found[0].decode())(0)
