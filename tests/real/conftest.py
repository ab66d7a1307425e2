import pytest

from tests.coordinator.command import Command


@pytest.fixture
def deeprel(tmp_path, socket_folder):
    return Command(tmp_path / "workdir", socket_folder, tmp_path / "cache")
