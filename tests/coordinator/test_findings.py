"""Merging and ranking."""

import itertools

from coordinator.findings import NOT_EXAMINED, Causes, merge
from deeprel.v1.coordinator_pb2 import ReportedFinding
from deeprel.v1.model_pb2 import LEVEL_BUG, LEVEL_SUSPECT, Finding
from tests.coordinator.scripted import finding


def merged(*findings: Finding) -> list[Finding]:
    return [result.finding for result in merge(ReportedFinding(finding=f) for f in findings)]


def test_a_chain_of_shared_keys_is_one_cause_in_any_order() -> None:
    findings = [
        finding("aa", "lib.Tensor.sum", causes=["site 1"]),
        finding("bb", "lib.sum", "lib.nansum", causes=["site 1", "site 2"], reproducer="long one"),
        finding("bb", "lib.sum", reproducer="short"),
        finding("cc", "lib.mean", causes=["site 2"], flaky=True),
        finding("dd", "lib.other"),
    ]
    first, *others = [merged(*order) for order in itertools.permutations(findings)]
    assert all(result == first for result in others)
    chain, alone = first
    assert alone.fingerprints == ["dd"]
    assert (chain.fingerprints, chain.reproducer) == (["bb", "aa", "cc"], "short")
    assert chain.apis == ["lib.sum", "lib.Tensor.sum", "lib.mean", "lib.nansum"]


def test_ranking() -> None:
    ranked = [
        finding("e", "lib.z", rank=1),
        finding("d", "lib.a", rank=2),
        finding("c", "lib.a", rank=0, flaky=True),
        finding("b", "lib.a", rank=9, level=LEVEL_SUSPECT, flaky=True),
        finding("a", "lib.a", level=LEVEL_SUSPECT, category=NOT_EXAMINED),
    ]
    assert merged(*reversed(ranked)) == ranked


def test_a_cause_dates_from_when_it_first_had_its_level() -> None:
    sightings = [(LEVEL_SUSPECT, 1), (LEVEL_BUG, 9), (LEVEL_BUG, 5)]
    (result,) = merge(
        ReportedFinding(finding=finding("aa", "lib.f", level=level), found_after_seconds=seconds)
        for level, seconds in sightings
    )
    assert result.found_after_seconds == 5


def test_running_counts_follow_merges() -> None:
    causes = Causes()
    news = [
        causes.add(finding("aa", level=LEVEL_SUSPECT, causes=["x"])),
        causes.add(finding("bb", causes=["y"])),
        causes.add(finding("cc", causes=["x"])),
        causes.add(finding("dd", causes=["x", "y"])),
    ]
    assert news == [False, True, True, False]
    assert +causes.counts == {LEVEL_BUG: 1}
