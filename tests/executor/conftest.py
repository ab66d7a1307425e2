import pytest

from tests.executor.harness import executor


@pytest.fixture(scope="package")
def toy():
    with executor("toy", "--script-seconds", "2", DEEPREL_TOKEN="a secret") as started:
        started.harvest()
        yield started
