"""Each excuse looks at the input, no declared relation is silent, and findings name the fault."""

from dataclasses import replace

import pytest

from deeprel.model import jobs
from deeprel.model.finding import Disagreement, Fault, Impact, Level
from deeprel.model.relation import RelationKind
from deeprel.v1 import executor_pb2 as pb
from deeprel.wire import from_proto, to_proto
from tests.executor.harness import executor, run_script, tensor


@pytest.fixture(scope="module")
def judged():
    with executor("judged") as started:
        started.harvest()
        yield started


@pytest.mark.parametrize(
    ("name", "twin", "excuse"),
    [
        ("locate", "layout", "domain: must be sorted"),
        ("eigh", "layout", "canonical form: free signs of the eigenvectors"),
        ("peak", "layout", "canonical form: indices of equal values"),
        ("stored_mean", "sparse", "waiver: stored entries only"),
    ],
)
def test_an_excuse_holds_for_some_input_and_not_for_the_whole_api(judged, name, twin, excuse):
    source, verified = judged.verify(f"toy.{name}", twins=[twin])
    assert judged.fuzz(source, verified.relations, count=400).dismissed[excuse] > 0
    assert judged.findings(f"toy.{name}", twins=[twin]) == []
    found = judged.findings(f"toy.bad_{name}", twins=[twin])
    assert (found[0].level, found[0].fault) == (Level.BUG, Fault.VALUE)


def test_the_envelope_covers_cancellation_but_no_lost_digits(judged):
    source, verified = judged.verify("toy.cancel", twins=["layout"])
    dismissed = judged.fuzz(source, verified.relations, count=400).dismissed
    assert any(excuse.startswith("envelope") for excuse in dismissed)
    assert judged.findings("toy.cancel", twins=["layout"]) == []
    found = judged.findings("toy.coarse_exp", twins=["layout", "precision"])[0]
    assert (found.level, found.impact, found.category) == (
        Level.BUG,
        Impact.MEDIUM,
        "lost accuracy",
    )


@pytest.mark.parametrize(("name", "level"), [("cancel", Level.NOISE), ("bad_cancel", Level.BUG)])
def test_an_ulp_of_a_large_power_is_rounding_and_a_lost_term_is_not(judged, name, level):
    source, verified = judged.verify(f"toy.{name}", twins=["layout"])
    x = tensor([-1000, 1, -711.8, 1, 1, 1, 1, 1e7], "float64")
    (relation,) = verified.relations
    case = Disagreement(source.name, Fault.VALUE, 0, {"x": x}, relation=relation)
    assert judged.examine(jobs.ExamineRequest(source, case, verified.relations)).level is level


def test_a_twin_that_never_agrees_is_a_finding(judged):
    found = judged.findings("toy.drop_sign", twins=["sparse"], count=1)[0]
    assert (found.level, found.impact) == (Level.BUG, Impact.HIGH)
    assert found.title == "toy.drop_sign: wrong result for sparse input"


def test_a_twin_that_always_raises_is_a_gap(judged):
    verified = judged.verify("toy.dense_only", twins=["sparse", "layout"])[1]
    (gap,) = verified.gaps
    assert (gap.source, gap.twin) == ("toy.dense_only", "sparse")
    assert "TypeError not implemented for this input" in gap.reason
    assert [relation.twin for relation in verified.relations] == ["layout"]


def test_a_twin_that_is_first_tried_in_a_batch_can_be_a_gap_too(judged):
    source = judged.verify("toy.dense_only")[0]
    (gap,) = judged.fuzz(source, judged.propose(source.name, twins=["sparse"]), count=20).gaps
    assert "TypeError" in gap.reason


def test_a_finding_names_what_it_needs_and_nothing_else(judged, tmp_path):
    (found,) = {
        f.fingerprints: f for f in judged.findings("toy.stretch", twins=["layout"])
    }.values()
    assert found.condition == ("NaN strided input", "centred=True")
    assert (found.level, found.impact) == (Level.BUG, Impact.MEDIUM)
    assert "toy.stretch(" in found.passing
    assert "nan" not in found.passing
    # Nothing but the two layouts has been asked.
    assert (found.at_fault, found.expected) == ("", "")
    assert found.reason.endswith("Which is wrong is not known.")
    assert run_script(found.reproducer, tmp_path) == 1


def test_a_witness_names_the_side_at_fault_and_the_right_value(judged):
    findings = judged.findings("toy.stretch", twins=["layout", "precision"])
    found = next(found for found in findings if found.twin == "layout")
    assert (found.at_fault, found.witness) == ("toy.stretch for strided input", "float64")
    assert found.actual == "1"
    assert found.expected not in ("", "1")


def test_the_innermost_api_leads_and_each_member_has_its_script(judged, tmp_path):
    found = judged.findings("toy.shift_by", twins=["sparse"], count=1)[0]
    inner = judged.findings("toy.drop_sign", twins=["sparse"], count=1)[0]
    assert found.apis == ("toy.drop_sign", "toy.shift_by")
    assert found.fingerprints[0] == inner.fingerprints[0]
    for member in found.members:
        assert f"{member.api}(" in member.reproducer
        assert run_script(member.reproducer, tmp_path) == 1


def test_two_crashes_with_one_symptom_are_two_faults(judged):
    findings = judged.findings("toy.cut")
    titles = {found.fingerprints: found.title for found in findings}.values()
    assert {f"toy.cut: crash for negative `{name}`" for name in ("start", "stop")} <= set(titles)
    assert {found.impact for found in findings} == {Impact.LOW}
    # The last release gave them one fingerprint, which its baselines still hold.
    assert len({found.former_fingerprints for found in findings}) == 1


def test_an_inferred_relation_is_narrowed_to_where_it_holds(judged):
    source, verified = judged.verify("toy.round_down", "toy.round_in")
    (relation,) = verified.relations
    assert (relation.kind, relation.declared) == (RelationKind.VALUE, False)
    first = judged.fuzz(source, (relation,), count=400).disagreements[0]
    job = jobs.ExamineRequest(source, first, (relation,))
    answer = from_proto(judged.stub.Examine(to_proto(job, pb.ExamineRequest)), jobs.ExamineResponse)
    assert (answer.finding.level, answer.demote) == (Level.NOISE, False)
    assert answer.exclude == "differs for huge"
    again = judged.fuzz(source, (replace(relation, excluded=(answer.exclude,)),), count=400)
    assert not again.disagreements
    assert again.agreed[0] > 100
