import pytest

from deeprel.model.api import ApiKind, Trait, plain_call
from deeprel.model.expr import DType, Index, params_in, substitute
from deeprel.model.relation import RelationKind
from deeprel.model.text import Printer
from synth_svc.mapping import paper_weights
from synth_svc.synthesize import MOST_CANDIDATES, synthesize
from tests.synth.sketch import X, api, calls, seeded

VSPLIT = seeded(
    api("torch.vsplit", "(input, indices_or_sections)"), {"input": X, "indices_or_sections": 2}
)
TENSOR_SPLIT = seeded(
    api("torch.tensor_split", "(input, indices_or_sections, dim=0)", traits=(Trait.TIES,)),
    {"input": X, "indices_or_sections": 2, "dim": 1},
)
ADD = seeded(api("torch.add", "(input, other, *, alpha=1, out=None)"), {"input": X, "other": X})


def test_the_worked_example_has_the_published_weights():
    weights = paper_weights(VSPLIT.sides[0], TENSOR_SPLIT.sides[0])
    assert weights["input", "input"] == 3
    assert weights["indices_or_sections", "dim"] == pytest.approx(1.77, abs=0.01)


@pytest.mark.parametrize("paper", [True, False])
def test_the_worked_example_gives_the_published_call(paper):
    best, *rest = synthesize(VSPLIT, [TENSOR_SPLIT], paper=paper)
    assert best.call == "torch.tensor_split(#1, #2, dim=0)"
    assert Printer().text(best.right) == "torch.tensor_split(input, indices_or_sections)"
    assert (best.kind, best.declared, best.origin) == (RelationKind.STATUS, False, "arguments")
    assert (best.partner_signature, best.partner_traits) == (0, (Trait.TIES,))
    assert not (paper and rest)


def test_the_paper_gives_up_on_an_unmatched_required_parameter():
    unary = seeded(api("torch.abs", "(input)"), {"input": X})
    assert synthesize(VSPLIT, [unary], paper=True) == []
    assert synthesize(unary, [VSPLIT], paper=True) == []


def test_only_seeded_signatures_and_callable_partners_are_matched():
    source = seeded(api("lib.f", "(input)", "(input, dim)"), {"input": X, "dim": 0}, signature=1)
    partner = seeded(api("lib.g", "(input, dim=0)"))
    skipped = seeded(api("lib.save", "(input, dim=0)", skip_reason="writes files"))
    found = synthesize(source, [partner, skipped, source])
    assert {(r.signature, r.partner) for r in found} == {(1, "lib.g")}
    assert synthesize(seeded(source.api), [partner]) == []


def test_optional_parameters_pair_by_meaning_and_never_out_or_name():
    source = seeded(
        api("lib.sum", "(input, dim=None, keepdim=False, sorted=True, out=None, name=None)"),
        {"input": X},
    )
    partner = seeded(api("lib.total", "(x, keepdims=False, axis=None, exact=True, out=None)"))
    best = synthesize(source, [partner])[0]
    assert best.call == "lib.total(#1, #3, #2, exact=True)"
    assert params_in(best.right) == {"input", "dim", "keepdim"}


def test_a_guessed_optional_pair_is_also_tried_without():
    source = seeded(api("lib.f", "(input, alpha=1.0)"), {"input": X})
    partner = seeded(api("lib.g", "(input, beta=1.0)"))
    assert calls(synthesize(source, [partner])) == ["lib.g(#1, #2)", "lib.g(#1, beta=1.0)"]


def test_the_sources_default_is_passed_where_the_partners_would_differ():
    source = seeded(api("lib.f", "(input, dim=-1, keepdim=False, eps=0.5)"), {"input": X})
    partner = seeded(api("lib.g", "(input, dim, keepdim=False, eps=0.1)"))
    best = synthesize(source, [partner])[0]
    assert best.defaults == {"dim": -1, "eps": 0.5}
    filled = substitute(best.right, {**best.defaults, "input": X})
    assert Printer().text(filled) == "lib.g(float32[2, 2], -1, eps=0.5)"


def test_a_default_of_none_is_also_tried_as_the_partners_default():
    source = seeded(api("lib.f", "(x, axis=None)"), {"x": X})
    found = synthesize(source, [seeded(api("lib.g", "(x, axis=-1)"))])
    assert [r.defaults for r in found] == [{"axis": None}, {}]


def test_same_named_parameters_pair_across_positions():
    source = seeded(
        api("torch.where", "(condition, input, other)"), {"condition": X, "input": X, "other": X}
    )
    method = seeded(api("torch.Tensor.where", "(self, condition, other)", kind=ApiKind.METHOD))
    best = synthesize(source, [method])[0]
    assert (best.call, best.declared) == ("torch.Tensor.where(#2, #1, #3)", True)


def test_swapped_operands_are_a_guess():
    straight, swapped = synthesize(ADD, [seeded(api("torch.rsub", "(input, other)"))])
    assert (straight.call, straight.kind) == ("torch.rsub(#1, #2)", RelationKind.STATUS)
    assert (swapped.call, swapped.kind) == ("torch.rsub(#2, #1)", RelationKind.VALUE)


def test_a_scalar_becomes_a_list_and_back():
    one = seeded(api("lib.flip_one", "(input, dim)"), {"input": X, "dim": 0})
    many = seeded(api("lib.flip", "(input, dims)"), {"input": X, "dims": [0]})
    assert "lib.flip(#1, [#2])" in calls(synthesize(one, [many]))
    assert "lib.flip_one(#1, #2[0])" in calls(synthesize(many, [one]))


def test_a_list_is_spread_over_a_variadic_parameter():
    source = seeded(api("torch.reshape", "(input, shape)"), {"input": X, "shape": [4]})
    view = seeded(api("torch.Tensor.view", "(self, *size)", kind=ApiKind.METHOD))
    assert synthesize(source, [view])[0].call == "torch.Tensor.view(#1, *#2)"


def test_the_overload_whose_types_fit_comes_first():
    partner = api("lib.max", "(input)", "(input, dim: int)", "(input, tensor2: Tensor)")
    found = synthesize(ADD, [seeded(partner)])
    assert found[0].partner_signature == 2
    assert sum(r.kind is RelationKind.STATUS for r in found) <= 2


def test_a_dtype_is_never_passed_for_a_number():
    source = seeded(api("lib.cast", "(x, dtype)"), {"x": X, "dtype": DType("int32")})
    assert synthesize(source, [seeded(api("lib.roll", "(x, shift: int)"))]) == []


def test_a_class_gets_its_input_on_the_instance():
    function = seeded(
        api("torch.nn.functional.adaptive_avg_pool3d", "(input, output_size)"),
        {"input": X, "output_size": 2},
    )
    average, maximum = (
        seeded(api(name, text, kind=ApiKind.CLASS), {"input": X, "output_size": 2})
        for name, text in (
            ("torch.nn.AdaptiveAvgPool3d", "(output_size)(input)"),
            ("torch.nn.AdaptiveMaxPool3d", "(output_size, return_indices=False)(input)"),
        )
    )
    form = synthesize(function, [average])[0]
    assert (form.call, form.declared) == ("torch.nn.AdaptiveAvgPool3d(#2)(#1)", True)
    sibling = synthesize(average, [maximum])[0]
    assert sibling.call == "torch.nn.AdaptiveMaxPool3d(#1, return_indices=False)(#2)"
    assert (sibling.kind, sibling.declared) == (RelationKind.STATUS, False)


@pytest.mark.parametrize(
    ("name", "kind", "declared"),
    [
        ("torch.Tensor.add", ApiKind.METHOD, True),
        ("torch.Tensor.add_", ApiKind.METHOD, True),
        ("torch.add_", ApiKind.FUNCTION, True),
        ("torch.sparse.add", ApiKind.FUNCTION, False),
        ("torch.metrics.deep.Add", ApiKind.CLASS, False),
        ("torch.Tensor.sub", ApiKind.METHOD, False),
    ],
)
def test_only_forms_of_one_operation_are_declared(name, kind, declared):
    best, *rest = synthesize(ADD, [seeded(api(name, "(self, other, *, alpha=1)", kind=kind))])
    assert best.declared is declared
    assert not any(relation.declared for relation in rest)


@pytest.mark.parametrize(("ops", "declared"), [(["Pad"], True), (["Maximum", "Pad"], False)])
def test_a_wrapper_is_declared_if_it_runs_just_its_raw_op(ops, declared):
    source = seeded(
        api("tf.pad", "(tensor, paddings, mode='CONSTANT', name=None)"),
        {"tensor": X, "paddings": [[1, 1]]},
        ops=tuple(f"tf.raw_ops.{op}" for op in ops),
    )
    op = api("tf.raw_ops.Pad", "(*, input, paddings, name=None)", kind=ApiKind.RAW_OP)
    best = synthesize(source, [seeded(op)])[0]
    assert (best.call, best.declared) == ("tf.raw_ops.Pad(input=#1, paddings=#2)", declared)


def test_a_constant_fills_a_required_parameter():
    source = seeded(api("torch.zeros_like", "(input, *, dtype=None)"), {"input": X})
    full = api("torch.full_like", "(input, fill_value, *, dtype=None)")
    found = synthesize(source, [seeded(full, {"input": X, "fill_value": 2.5})])
    assert calls(found) == [f"torch.full_like(#1, {n}, dtype=#2)" for n in (0, 1, -1, 2, 2.5)]
    assert {(r.origin, r.kind) for r in found} == {("constant", RelationKind.VALUE)}


def test_a_member_of_a_tuple_is_taken_on_either_side():
    arguments = {"input": X, "dim": 0}
    amax = seeded(api("torch.amax", "(input, dim)"), arguments)
    both = api("torch.max", "(input)", "(input, dim)")
    pair = seeded(both, arguments, signature=1, result_kind="tensor[]", result_length=2)
    members = [r for r in synthesize(amax, [pair]) if r.origin == "member"]
    assert calls(members) == ["torch.max(#1, #2)[0]", "torch.max(#1, #2)[1]"]
    assert members[0].partner_signature == 1
    lefts = [r.left for r in synthesize(pair, [amax]) if r.origin == "member"]
    assert lefts == [Index(plain_call(both, 1), 0), Index(plain_call(both, 1), 1)]


def test_a_function_gets_the_weights_of_an_equal_instance():
    text = "(channels, kernel_size, stride=1, bias=True, padding_mode='zeros')(input)"
    module = seeded(
        api("torch.nn.Conv1d", text, kind=ApiKind.CLASS),
        {"channels": 2, "kernel_size": 1, "input": X},
        attributes=("weight", "bias", "training"),
    )
    function = api("torch.nn.functional.conv1d", "(input, weight, bias=None, stride=1)")
    best = synthesize(module, [seeded(function)])[0]
    assert best.call == (
        "(lambda module: torch.nn.functional.conv1d(#6, module.weight, module.bias, #3))"
        "(torch.nn.Conv1d(#1, #2, #3, #4))"
    )
    assert best.declared
    assert "padding_mode" not in params_in(best.right)


def test_every_partner_keeps_its_best_candidate_when_there_are_too_many():
    partners = [seeded(api(f"lib.g{i}", "(a, b, c)")) for i in range(60)]
    found = synthesize(ADD, partners)
    assert len(found) == MOST_CANDIDATES
    assert len({relation.partner for relation in found}) == 60


def test_two_calls_are_composed_by_their_names_or_by_the_documentation():
    log, softmax = api("lib.log", "(input)"), api("lib.softmax", "(input, dim)")
    source = seeded(api("lib.log_softmax", "(input, dim)"), {"input": X, "dim": 0})
    composed = calls(synthesize(source, mentioned=[softmax, log]), "composition")
    assert composed == ["lib.log(lib.softmax(#1, #2))", "lib.softmax(lib.log(#1), #2)"]

    loss = seeded(api("lib.cross_entropy", "(input, target)"), {"input": X, "target": X})
    mentioned = [source.api, api("lib.nll_loss", "(input, target)")]
    composed = calls(synthesize(loss, mentioned=mentioned), "composition")
    assert "lib.nll_loss(lib.log_softmax(#1, 1), #2)" in composed


def test_a_mode_is_not_passed_to_a_flag_of_the_same_name():
    ours = seeded(
        api("a.gelu", "(x, approximate='none')"), {"x": X, "approximate": "tanh"}, {"x": X}
    )
    theirs = seeded(api("b.gelu", "(x, approximate=False)"), {"x": X})
    found = synthesize(ours, [theirs])
    assert found
    assert not any("approximate" in params_in(relation.right) for relation in found)
