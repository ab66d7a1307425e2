"""What a campaign asks of the services, and what it makes of their answers."""

import itertools
import threading
from collections import Counter
from pathlib import Path

import grpc
import pytest

from coordinator.inputs import write_export
from deeprel.model.expr import Name, call
from deeprel.v1 import coordinator_pb2 as co
from deeprel.v1 import model_pb2 as pb
from tests.coordinator.rig import Rig
from tests.coordinator.scripted import api, seed


def chain(rig: Rig, length: int) -> None:
    """Each API is near only the next, and only the first has a seed."""
    names = [f"lib.f{number}" for number in range(length)]
    rig.script.apis = [api(name) for name in names]
    rig.script.seeds = [seed(names[0])]
    rig.script.near = {name: [after] for name, after in itertools.pairwise(names)}


def coverage(rig: Rig) -> dict[str, int | str]:
    return {entry.api.name: entry.reason or entry.round for entry in rig.client.coverage()}


def test_newly_covered_apis_are_the_next_rounds_sources(rig: Rig) -> None:
    chain(rig, 5)
    campaign = rig.run(cases=10, iterations=3)
    assert campaign.state == co.CAMPAIGN_STATE_FINISHED
    assert list(coverage(rig).values()) == [0, 1, 2, 3, "not reached"]
    assert [request.source.name for request in rig.sent("Fuzz")] == ["lib.f0", "lib.f1", "lib.f2"]
    assert (campaign.stats.covered_apis, campaign.stats.relations) == (4, 3)


def test_every_gap_has_a_reason(rig: Rig) -> None:
    rig.script.apis += [
        api("lib.hard"),
        api("lib.save", skip_reason="writes files"),
        api("other.x"),
    ]
    rig.script.failures = {"lib.hard": "needs a\0 handle"}
    rig.script.near["lib.a"].append("lib.save")
    rig.run(cases=10, apis=["lib.*"])
    assert coverage(rig) == {
        "lib.a": 0,
        "lib.b": 1,
        "lib.hard": "needs a\\x00 handle",
        "lib.save": "writes files",
        "other.x": "not selected",
    }
    assert "lib.save" not in [text.name for text in rig.sent("BuildIndex")[0].apis]
    assert [p.api.name for p in rig.sent("Synthesize", "lib.a")[0].partners] == ["lib.b"]


def test_api_patterns_match_aliases_and_limit_harvest_and_sources(rig: Rig) -> None:
    rig.script.apis[0].aliases.append("lib.old.a")
    rig.run(cases=10, apis=["lib.old.*"])
    assert rig.sent("Harvest")[0].apis == ["lib.a"]
    assert {request.source.name for request in rig.sent("Fuzz")} == {"lib.a"}
    assert coverage(rig)["lib.b"] == 1


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("lib.cumsun", "No API matches lib.cumsun. Did you mean lib.cumsum?"),
        ("lib.sa*", "lib.sa* matches only APIs that are skipped. lib.save: writes files"),
        ("lib.cumsum", "None of the chosen APIs has a seed."),
    ],
)
def test_a_useless_pattern_is_refused_and_not_stored(rig: Rig, pattern: str, message: str) -> None:
    rig.script.apis += [api("lib.cumsum"), api("lib.save", skip_reason="writes files")]
    good = rig.run(cases=10)
    refused = rig.client.start(co.Settings(apis=[pattern])).campaign
    *_, last = rig.client.watch(refused.id)
    assert last.campaign.state == co.CAMPAIGN_STATE_REFUSED
    assert last.campaign.error.startswith(message)
    assert rig.client.campaign().id == good.id


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"twins": ["layot"]}, "There is no twin layot. Choose from compile, layout, none."),
        ({"twins": ["none", "layout"]}, "cannot be combined"),
        ({"only_seeds": True}, "needs at least one --seeds"),
        ({"seed_paths": ["/no/such/seeds"]}, "/no/such/seeds does not exist"),
        ({"docs_path": "/no/such/docs"}, "needs a folder"),
        ({"budget_seconds": float("nan")}, "finite"),
    ],
)
def test_bad_settings(rig: Rig, settings: dict[str, object], message: str) -> None:
    with pytest.raises(grpc.RpcError) as error:
        rig.start(**settings)
    assert error.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert message in error.value.details()
    assert rig.run(cases=1).state == co.CAMPAIGN_STATE_FINISHED


def test_partners_are_near_apis_namesakes_and_raw_ops(rig: Rig) -> None:
    source = api(
        "lib.pad",
        snippets=["old.fill(lib.zeros(x.shape), x).flip(0)", "lib.pad(x)"],
        equivalents=["extend"],
    )
    others = ["lib.near", "lib.nn.Pad", "lib.raw.Mirror", "lib.raw.Many", "lib.zeros", "lib.extend"]
    methods = [api(f"lib.Tensor.{name}", kind=pb.API_KIND_METHOD) for name in ("pad_", "flip")]
    rig.script.apis = [
        source,
        api("lib.fill", aliases=["lib.old.fill"]),
        *map(api, others),
        *methods,
    ]
    rig.script.seeds = [
        seed("lib.pad", 1, ops=["lib.raw.Mirror"]),
        seed("lib.pad", 2, ops=["lib.raw.Many"] * 4),
        *(seed("lib.near", value) for value in (9, 8, 7, 6)),
    ]
    rig.script.near = {"lib.pad": ["lib.near"]}
    rig.run(cases=1, iterations=1)
    (request,) = rig.sent("Synthesize", "lib.pad")
    assert {p.api.name: len(p.seeds) for p in request.partners} == {
        "lib.near": 3,
        "lib.Tensor.pad_": 0,
        "lib.nn.Pad": 0,
        "lib.raw.Mirror": 0,
        # The first that its page names.
        "lib.extend": 0,
        "lib.fill": 0,
        "lib.zeros": 0,
    }
    mentioned = [other.name for other in request.mentioned]
    assert mentioned == ["lib.extend", "lib.fill", "lib.zeros", "lib.Tensor.flip"]
    (batch,) = rig.sent("Fuzz", "lib.pad")
    assert [value.integer for value in batch.pool["input"].list.items] == [7, 8, 9]
    assert batch.source.traits == ["elementwise"]


def test_a_round_does_not_see_the_seeds_that_it_finds(rig: Rig) -> None:
    names = [f"lib.f{number}" for number in range(40)]
    rig.script.apis = [api("lib.b"), *map(api, names)]
    rig.script.seeds = [seed(name) for name in names]
    rig.script.near = {name: ["lib.b"] for name in names}
    rig.run(cases=1)
    first_round = [request for request in rig.sent("Verify") if request.source.name != "lib.b"]
    assert [request.uncovered for request in first_round] == [["lib.b"]] * 40
    assert len(rig.sent("Verify", "lib.b")[0].seeds) == 1


def test_the_paper_preset(rig: Rig) -> None:
    rig.script.apis = [api("lib.a", aliases=["lib.old.a"], weight=0.1), api("lib.b"), api("lib.a_")]
    campaign = rig.run(paper=True, twins=[])
    assert (campaign.settings.cases, campaign.settings.budget_seconds) == (1000, 0)
    assert coverage(rig) == {
        "lib.a": 0,
        "lib.a_": "not reached",
        "lib.b": 1,
        "lib.old.a": "not reached",
    }
    assert rig.sent("Harvest")[0].traced_only
    assert not any(request.twins for request in rig.sent("Synthesize"))
    assert all(r.paper for kind in ("Synthesize", "Verify", "Fuzz") for r in rig.sent(kind))
    assert {request.source.weight for request in rig.sent("Fuzz")} == {1}


def test_counted_batches_follow_each_other_and_carry_what_was_learned(rig: Rig) -> None:
    campaign = rig.run(cases=3500, iterations=1, twins=[])
    batches = rig.sent("Fuzz")
    assert [(b.start, b.count, b.slow) for b in batches] == [
        *((start, min(1000, 3500 - start), False) for start in range(0, 3500, 1000)),
        (0, 40, True),
        (40, 30, True),
    ]
    assert not any(batch.seconds for batch in batches)
    assert batches[3].learned == ["from 0", "from 1000", "from 2000"]
    assert [len(batch.corpus) for batch in batches[:4]] == [0, 10, 20, 24]
    assert {r.twin: r.agreed for r in rig.client.relations()} == {
        "": 3501,
        "layout": 3501,
        "compile": 70,
    }
    assert campaign.stats.counts.cases == 3570
    assert campaign.stats.noise == {"rounding": 6}
    others_cpu = campaign.stats.fuzz_cpu_seconds - campaign.stats.coordinator_cpu_seconds
    assert others_cpu == pytest.approx(6)


def test_timed_batches_go_on_where_the_last_ended(rig: Rig) -> None:
    rig.script.apis = [api("lib.light", weight=0.25), api("lib.heavy")]
    rig.script.seeds = [seed("lib.light"), seed("lib.heavy")]
    rig.script.workers = 1
    enough = threading.Event()

    def own_starts():
        # While one source is still being verified, the other may get extra batches far ahead.
        return [batch.start for batch in rig.sent("Fuzz", "lib.heavy") if batch.start < 2**40]

    def disagree(_):
        if len(own_starts()) >= 10 and rig.sent("Fuzz", "lib.light"):
            enough.set()
        return []

    rig.script.disagree = disagree
    rig.start(budget_seconds=600)
    assert enough.wait(60)
    rig.client.cancel()
    firsts = {name: rig.sent("Fuzz", name)[0] for name in ("lib.light", "lib.heavy")}
    assert [(batch.count, batch.seconds) for batch in firsts.values()] == [(2000, 0.25), (2000, 1)]
    assert own_starts()[:10] == [0, *range(2000, 47000, 5000)]


def test_user_seeds_come_first_and_rejections_are_counted(rig: Rig, tmp_path: Path) -> None:
    export = tmp_path / "seeds.jsonl"
    values = [*range(100, 105), *[-1] * 400]
    write_export(export, "lib", [call(Name("lib.a"), value) for value in values])
    rig.script.seeds = [seed("lib.a", value, origin="example") for value in range(30)]
    campaign = rig.run(cases=1, seed_paths=[str(export)])
    assert sorted(len(request.calls) for request in rig.sent("Admit")) == [105, 300]
    origins = [seed.origin for seed in rig.sent("Verify", "lib.a")[0].seeds]
    assert origins == ["user"] * 5 + ["example"] * 11
    assert campaign.warnings == [
        f"{export}: 5 calls became seeds and 400 did not: it raises (400)."
    ]


def test_a_failing_source_does_not_end_the_campaign(rig: Rig) -> None:
    def disagree(request: object) -> list[pb.Disagreement]:
        if request.source.name == "lib.a":
            raise ValueError("staged")
        return []

    rig.script.disagree = disagree
    campaign = rig.run(cases=5000)
    assert campaign.state == co.CAMPAIGN_STATE_FINISHED
    assert Counter(request.source.name for request in rig.sent("Fuzz")) == {"lib.a": 3, "lib.b": 5}
    assert (campaign.stats.failed_requests, campaign.stats.counts.cases) == (3, 5000)
    assert "could not fuzz lib.a" in campaign.warnings[0]


def test_a_dead_service_fails_the_campaign_and_keeps_its_results(rig: Rig) -> None:
    rig.script.disagree = lambda r: (r.start == 2000 and rig.services.stop(None) and None) or []
    campaign = rig.run(cases=5000, iterations=1)
    assert campaign.state == co.CAMPAIGN_STATE_FAILED
    assert campaign.error.startswith("The executor has stopped")
    assert campaign.stats.counts.cases == 2000


def test_a_documented_alias_brings_its_original_along(rig: Rig) -> None:
    rig.script.apis = [api("lib.a", traits=["alias"], equivalents=["lib.b"]), api("lib.b")]
    rig.script.seeds = [seed("lib.a"), seed("lib.b")]
    rig.run(cases=10, apis=["lib.a"])
    assert {request.source.name for request in rig.sent("Fuzz")} == {"lib.a", "lib.b"}
