"""Fixtures for all tests."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

# They need a cluster and our images, and run only when named: see scripts/test-cluster.
collect_ignore = ["cluster"]


@pytest.fixture
def socket_folder() -> Iterator[Path]:
    """pytest's own folders can be too long for the path of a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="test-", dir="/tmp") as folder:
        yield Path(folder)
