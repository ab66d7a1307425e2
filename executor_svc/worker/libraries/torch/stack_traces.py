"""Turns off the stack trace that older releases collect for every error that they raise."""

from __future__ import annotations

import contextlib
import ctypes
import os

import torch

# c10::SetStackTraceFetcher(std::function<std::string()>), and std::string's plain constructor.
_SETTER = "_ZN3c1020SetStackTraceFetcherESt8functionIFSsvEE"
_EMPTY_STRING = "_ZNSsC1Ev"
# From here on, a trace is collected only when it is asked for.
_LAZY_FROM = (2, 4)


def skip_error_traces() -> None:
    """A rejected call then takes microseconds, and not five milliseconds."""
    release = tuple(int(part) for part in torch.__version__.split(".")[:2])
    if release >= _LAZY_FROM or os.uname().machine != "x86_64":
        return
    with contextlib.suppress(OSError, AttributeError):
        c10 = ctypes.CDLL(os.path.join(os.path.dirname(torch.__file__), "lib", "libc10.so"))
        # A std::function is two words of state, a manager with nothing to do, and an invoker.
        parts = (c10.getpid, getattr(c10, _EMPTY_STRING))
        addresses = (ctypes.cast(part, ctypes.c_void_p).value for part in parts)
        getattr(c10, _SETTER)((ctypes.c_void_p * 4)(0, 0, *addresses))
