"""The suite `accuracy` and the inferred references, on torch functions with planted faults."""

import re
from dataclasses import replace

import grpc
import pytest

from deeprel.model import jobs
from deeprel.model.api import Api, Ingredient, Seed
from deeprel.model.finding import Impact, Level
from deeprel.model.relation import REFERENCE, Relation
from deeprel.v1 import executor_pb2 as pb
from deeprel.v1 import model_pb2, synth_pb2
from deeprel.wire import from_proto, to_proto
from executor_svc.verdict.identity import law_key
from executor_svc.worker.run.law import gradient_cause
from tests.executor.harness import run_script, tensor


def seeded(executor, name):
    api = executor.apis[name]
    names = [parameter.name for parameter in api.signatures[0].parameters if parameter.required]
    arguments = dict.fromkeys(names, tensor([0.5, 1.25, 0.75]))
    executor.seeds[name] = [Seed(name, 0, arguments, "user", "tensor")]
    return Ingredient(api, tuple(executor.seeds[name]))


def study(executor, name):
    request = to_proto(jobs.StudyRequest(seeded(executor, name)), pb.StudyRequest)
    return from_proto(executor.stub.Study(request), jobs.StudyResponse)


def bugs(response):
    return {f.title.partition(": ")[2]: f for f in response.findings if f.level is Level.BUG}


def test_overflow_and_cancellation_are_found_with_their_ranges(torch_executor, tmp_path):
    response = study(torch_executor, "inexact_ops.softplus")
    assert [relation.call for relation in response.relations] == ["mpmath.softplus(#1)"]
    found = bugs(response)
    (overflow,) = [
        f for title, f in found.items() if title.startswith("infinite result in float32")
    ]
    assert 88.7 < float(overflow.condition[-1].removeprefix("x >= ")) < 90
    assert any("result" in title and "x <= -" in title for title in found)
    assert "import mpmath" not in overflow.reproducer
    assert run_script(overflow.reproducer, tmp_path) == 1
    mended = overflow.reproducer.replace("ops.softplus", "ops.sound_softplus")
    assert run_script(mended, tmp_path) == 0


def test_a_sound_function_gives_no_bug_and_says_what_it_excused(torch_executor):
    response = study(torch_executor, "torch.nn.functional.softplus")
    assert bugs(response) == {} and response.counts.pair_tests > 1000
    assert response.dismissed["waiver: softplus is linear above its threshold"] > 0


def test_lost_digits_are_counted_and_plotted(torch_executor):
    response = study(torch_executor, "inexact_ops.sine")
    (finding,) = [f for f in bugs(response).values() if "float64" in f.title]
    assert re.search(
        r"loses (9|10|11) of 16 digits in float64 for 3\.0\d <= x <= 4\.9", finding.title
    )
    assert finding.impact is Impact.MEDIUM and finding.category == "lost accuracy"
    assert all((3 < point.input < 5) == (point.ulps > 1e4) for point in finding.error_plot)
    assert any("takes it for a constant" in gap.reason for gap in response.gaps)


def test_a_gradient_is_held_to_its_limit_at_zero(torch_executor):
    titles = bugs(study(torch_executor, "inexact_ops.sinc"))
    finding = titles["NaN gradient in float32 for x = 0"]
    assert finding.impact is Impact.HIGH
    assert law_key(gradient_cause("inexact_ops.sinc", "zero")) in finding.causes


def test_two_operands_are_recognised_and_named(torch_executor):
    response = study(torch_executor, "inexact_ops.length")
    assert [relation.partner for relation in response.relations] == ["mpmath.hypot"]
    assert any(f.title.startswith("inexact_ops.length: infinite result") for f in response.findings)


def test_a_reduction_meets_a_large_offset(torch_executor):
    response = study(torch_executor, "inexact_ops.variance")
    assert [relation.partner for relation in response.relations] == ["numpy.longdouble.variance"]
    assert any("in float32 for elements near" in title for title in bugs(response))


def test_the_rounding_of_a_running_sum_is_a_suspect(torch_executor):
    name = "inexact_ops.running_sum"
    seed = Seed(name, 0, {"x": tensor([0.5, 1.25]), "dim": 0}, "user", "tensor")
    request = jobs.StudyRequest(Ingredient(torch_executor.apis[name], (seed,)))
    response = torch_executor.stub.Study(to_proto(request, pb.StudyRequest))
    findings = from_proto(response, jobs.StudyResponse).findings
    assert {(f.level, f.rule) for f in findings} == {(Level.SUSPECT, "as-numpy-does")}


def test_each_flag_meets_the_gradient_of_complex_input(torch_executor):
    arguments = {"x": tensor([0.5, 1.25]), "y": tensor([2.0, -0.75]), "negated": False}
    torch_executor.seeds["inexact_ops.scale"] = [Seed("inexact_ops.scale", 0, arguments, "user")]
    source, verified = torch_executor.verify("inexact_ops.scale", twins=["gradient"])
    relations = tuple(r for r in verified.relations if r.form == "finite_differences")
    # By their turns alone, the relation would run on one case in twelve.
    relations = tuple(replace(relation, rarity=4) for relation in relations)
    case, *_ = torch_executor.fuzz(source, relations, count=400).disagreements
    assert set(case.changes) == {"negated:other", "*:dtype-complex64"}
    seeds = tuple(torch_executor.seeds[source.name])
    finding = torch_executor.examine(jobs.ExamineRequest(source, case, relations, seeds=seeds))
    assert law_key(gradient_cause(source.name, "complex")) in finding.causes


def test_a_function_without_a_formula_is_left_alone(torch_executor):
    response = study(torch_executor, "inexact_ops.clipped")
    assert (response.relations, response.findings, response.counts.cases) == ((), (), 0)


def test_a_request_for_nothing_is_refused(torch_executor):
    with pytest.raises(grpc.RpcError, match="one of the laws that Describe lists"):
        torch_executor.stub.Study(pb.StudyRequest(law="torch.nothing at_all"))


def against_numpy(executor, name, reference):
    ingredient = seeded(executor, name)
    pieces = executor.stub.ListApis(pb.ListApisRequest(references=True))
    theirs = [api for piece in pieces for api in piece.apis if api.name == reference]
    source = synth_pb2.SeededApi(
        api=to_proto(ingredient.api, model_pb2.Api),
        seeds=[to_proto(seed, model_pb2.Seed) for seed in ingredient.seeds],
    )
    proposed = executor.synth.Synthesize(
        synth_pb2.SynthesizeRequest(source=source, references=theirs)
    )
    candidates = tuple(from_proto(candidate, Relation) for candidate in proposed.candidates)
    job = jobs.VerifyRequest(ingredient.api, ingredient.seeds, candidates)
    verified = executor.stub.Verify(to_proto(job, pb.VerifyRequest))
    return from_proto(source.api, Api), from_proto(verified, jobs.VerifyResponse).relations


def test_numpy_shows_a_fault_that_needs_a_real_size(torch_executor, tmp_path):
    source, relations = against_numpy(torch_executor, "inexact_ops.cumsum", "numpy.cumsum")
    assert [(r.origin, r.partner, r.declared) for r in relations] == [
        (REFERENCE, "numpy.cumsum", False)
    ]
    batch = torch_executor.fuzz(source, relations, count=250)
    seeds = tuple(torch_executor.seeds[source.name])
    findings = [
        torch_executor.examine(jobs.ExamineRequest(source, case, relations, seeds=seeds))
        for case in batch.disagreements
    ]
    (bug, *_) = [finding for finding in findings if finding.level is Level.BUG]
    assert bug.apis == ("inexact_ops.cumsum",) and "a dimension of 1025 or more" in bug.title
    assert "np.cumsum" not in bug.reproducer and run_script(bug.reproducer, tmp_path) == 1


def test_a_function_with_another_convention_is_no_counterpart(torch_executor):
    assert against_numpy(torch_executor, "inexact_ops.cumprod", "numpy.cumprod")[1] == ()
