"""A server's campaign while its services and its store come and go, on cue."""

import threading
from collections.abc import Iterator
from pathlib import Path

import grpc
import pytest
from sqlalchemy import create_engine, make_url, text

from coordinator.cluster.fleet import Fleet
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.executor_pb2 import FuzzRequest
from deeprel.v1.model_pb2 import FAULT_VALUE, Disagreement
from tests.coordinator.command import eventually
from tests.coordinator.rig import Rig, serve_script
from tests.coordinator.scripted import Script, api, seed

PATIENCE = 60


class Gate:
    """Holds up the batches that start at one index. Every batch finds one bug."""

    def __init__(self, start: int, *scripts: Script) -> None:
        self.reached = threading.Semaphore(0)
        self.opened = threading.Event()
        self._start = start
        for script in scripts:
            script.disagree = self._disagree

    def _disagree(self, request: FuzzRequest) -> list[Disagreement]:
        if request.start == self._start:
            self.reached.release()
            self.opened.wait(PATIENCE)
        return [Disagreement(group=f"{request.source.name} {request.start}", fault=FAULT_VALUE)]

    def wait(self, batches: int = 1) -> None:
        assert all(self.reached.acquire(timeout=PATIENCE) for _ in range(batches))


def assert_whole(rig: Rig, sources: int) -> None:
    """Of a campaign of 3,000 cases: each batch counts once."""
    campaign = rig.finish()
    assert (campaign.state, campaign.error) == (pb.CAMPAIGN_STATE_FINISHED, "")
    stats = campaign.stats
    assert (stats.counts.cases, stats.failed_requests) == (3000 * sources, 0)
    assert len(rig.findings()) == stats.noise["rounding"] == 3 * sources


@pytest.fixture
def server(socket_folder: Path, tmp_path: Path) -> Iterator[Rig]:
    with Rig(socket_folder, tmp_path, patience=PATIENCE) as rig:
        yield rig


def test_batches_spread_over_the_executors_that_come_and_go(
    socket_folder: Path, tmp_path: Path
) -> None:
    addresses = [f"unix:{socket_folder}/{number}" for number in range(3)]
    scripts = [Script() for _ in addresses]
    for script in scripts:
        script.apis = [api(f"lib.f{number}") for number in range(9)]
        script.seeds, script.workers = [seed(one.name) for one in script.apis], 1
    scripts[2].build = "another"
    gate = Gate(0, *scripts)
    first, _ = serve_script(scripts[0], addresses[0])
    with Rig(
        socket_folder, tmp_path, "", PATIENCE, lambda: Fleet({"1": addresses}, PATIENCE)
    ) as rig:
        rig.start(cases=3000)
        gate.wait(2)
        others = [serve_script(*pair)[0] for pair in zip(scripts[1:], addresses[1:], strict=True)]
        gate.wait(2)
        assert eventually(lambda: rig.client.campaign().workers == 2)
        first.stop(None).wait()
        assert eventually(lambda: rig.client.campaign().workers == 1)
        gate.opened.set()
        assert_whole(rig, sources=9)
    assert [len(script.requests["FuzzRequest"]) for script in scripts] == [2, 27, 0]
    for other in others:
        other.stop(None)


def test_an_index_that_the_matcher_has_lost_is_built_again(server: Rig) -> None:
    server.script.matches_per_index = 1
    Gate(-1, server.script)
    server.start(cases=3000)
    assert_whole(server, sources=2)
    assert len(server.sent("BuildIndex")) == 2


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_store_that_is_away_is_waited_for(
    socket_folder: Path, tmp_path: Path, database: str
) -> None:
    name = make_url(database).database
    admin = create_engine(make_url(database).set(database="postgres"), isolation_level="AUTOCOMMIT")
    with Rig(socket_folder, tmp_path, database, PATIENCE) as rig, admin.connect() as connection:
        gate = Gate(1000, rig.script)
        rig.start(cases=3000)
        gate.wait()
        connection.execute(text(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false"))
        sessions = f"pg_stat_activity WHERE datname = '{name}'"
        connection.execute(text(f"SELECT pg_terminate_backend(pid, 60000) FROM {sessions}"))
        gate.opened.set()
        assert eventually(lambda: rig.client.campaign().phase == "waiting for the store")
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            rig.findings()
        connection.execute(text(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true"))
        assert_whole(rig, sources=2)
    admin.dispose()


def test_the_next_coordinator_goes_on_under_the_same_id(
    socket_folder: Path, tmp_path: Path, database: str
) -> None:
    with Rig(socket_folder, tmp_path, database, PATIENCE) as rig:
        gate = Gate(1000, rig.script)
        assert not rig.start(cases=3000)
        gate.wait()
        campaign = rig.client.campaign().id
        rig.stop_coordinator()
        rig.start_coordinator()
        assert rig.start(cases=3000)
        gate.opened.set()
        assert_whole(rig, sources=2)
        assert [listed.id for listed in rig.client.campaigns()] == [campaign]


def test_what_has_ended_or_changed_is_not_resumed(server: Rig) -> None:
    gate = Gate(0, server.script)
    refused = server.client.start(pb.Settings(apis=["nothing"])).campaign
    list(server.client.watch(refused.id))
    server.start(cases=2, iterations=1)
    gate.wait()
    server.client.cancel()
    server.start(cases=3, iterations=1)
    gate.wait()
    server.stop_coordinator()
    server.script.build = "second"
    server.start_coordinator()
    assert "build of the library has changed" in server.finish().error
    gate.opened.set()
    server.stop_coordinator()
    server.start_coordinator()
    assert [campaign.state for campaign in server.client.campaigns()] == [
        pb.CAMPAIGN_STATE_FAILED,
        pb.CAMPAIGN_STATE_INTERRUPTED,
        pb.CAMPAIGN_STATE_REFUSED,
    ]


def test_patience_has_an_end(socket_folder: Path, tmp_path: Path) -> None:
    missing = {"1": [f"unix:{socket_folder}/nobody"]}
    with (
        Rig(socket_folder, tmp_path, "", PATIENCE, lambda: Fleet(missing, 0.2)) as rig,
        pytest.raises(grpc.RpcError, match=r"none was ready for 0\.2 seconds.*nobody"),
    ):
        rig.start(cases=1)


def test_targets_run_side_by_side(socket_folder: Path, tmp_path: Path) -> None:
    both = dict.fromkeys("ab", (f"unix:{socket_folder}/scripted",))
    with Rig(socket_folder, tmp_path, "", PATIENCE, lambda: Fleet(both, PATIENCE)) as rig:
        gate = Gate(0, rig.script)
        for target in both:
            rig.start(cases=1, iterations=1, target=target)
        gate.wait(2)
        for target, message in (("a", "on the target a"), ("", "several"), ("c", "no target c")):
            with pytest.raises(grpc.RpcError, match=message):
                rig.start(cases=2, target=target)
        running = [status.campaign for status in rig.client.targets()]
        gate.opened.set()
        ended = [list(rig.client.watch(campaign))[-1].campaign for campaign in running]
        assert [(c.settings.target, c.stats.bugs) for c in ended] == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("settings", [{"seed_paths": [__file__]}, {"docs_path": "."}])
def test_a_server_reads_no_files(server: Rig, settings: dict[str, object]) -> None:
    with pytest.raises(grpc.RpcError, match="reads no files"):
        server.start(**settings)


def test_the_search_for_seeds_is_split_among_the_executors(socket_folder, tmp_path):
    addresses = [f"unix:{socket_folder}/{number}" for number in range(2)]
    scripts = [Script(), Script()]
    scripts[0].seeds, scripts[0].failures = [seed("lib.a")], {"lib.b": "it raises"}
    scripts[1].seeds = [seed("lib.b")]
    servers = [serve_script(*pair)[0] for pair in zip(scripts, addresses, strict=True)]
    fleet = Fleet({"1": addresses}, PATIENCE)
    with Rig(socket_folder, tmp_path, "", PATIENCE, lambda: fleet) as rig:
        assert eventually(lambda: [t.executors for t in rig.client.targets()] == [2])
        rig.run(budget_seconds=4)
        assert [(entry.round, entry.reason) for entry in rig.client.coverage()] == [(0, "")] * 2
    asked = [(r.part, r.parts) for script in scripts for r in script.requests["HarvestRequest"]]
    assert sorted(asked) == [(0, 2), (1, 2)]
    for one in servers:
        one.stop(None)
