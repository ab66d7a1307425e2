"""How the suites divide a campaign's time."""

from collections import Counter

import pytest

from coordinator.campaign import policy
from coordinator.campaign.shares import Shares
from deeprel.v1.model_pb2 import IMPACT_HIGH, IMPACT_LOW

SUITES = ("calls", "programs", "accuracy", "laws")


def spend(shares, jobs, yielding="", impact=IMPACT_HIGH):
    """Each suite's share of so many jobs of a second. One suite finds a bug in every fourth."""
    given = Counter()
    for _ in range(jobs):
        suite = shares.in_order(SUITES, {})[0]
        given[suite] += 1
        shares.note_time(suite, 1.0, workers=2)
        if suite == yielding and given[suite] % 4 == 0:
            shares.note_bug(suite, impact)
    return {suite: given[suite] / jobs for suite in SUITES}


def test_without_bugs_that_matter_the_shares_are_the_fixed_ones():
    fixed = {suite: policy.SUITE_SHARES[suite] for suite in SUITES}
    assert spend(Shares(), 2000, "laws", IMPACT_LOW) == pytest.approx(fixed, abs=0.01)


def test_a_suite_gets_more_only_while_it_yields_and_no_other_starves():
    shares = Shares()
    yielding = spend(shares, 2000, "laws")
    assert yielding["laws"] > 2 * policy.SUITE_SHARES["laws"]
    assert min(yielding.values()) > 0.04
    spend(shares, 2000)
    assert spend(shares, 1000)["laws"] == pytest.approx(policy.SUITE_SHARES["laws"], abs=0.02)


def test_a_long_job_under_way_counts_against_its_suite():
    assert Shares().in_order(SUITES, {"calls": 0.4, "programs": 20})[-2:] == ["calls", "programs"]


def test_the_calls_keep_their_share_until_each_source_has_had_a_batch():
    shares = Shares()
    shares.note_first_pass("calls", is_under_way=True)
    assert spend(shares, 2000, "accuracy")["calls"] > policy.SUITE_SHARES["calls"]
    shares.note_first_pass("calls", is_under_way=False)
    assert spend(shares, 2000, "accuracy")["calls"] < policy.SUITE_SHARES["calls"] / 1.5
