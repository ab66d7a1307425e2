import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from deeprel.model.api import Api, Parameter, Signature
from deeprel.model.expr import Lambda, Tensor
from deeprel.model.finding import Outcome, Status
from executor_svc.worker.oracle.compare import difference, exceeds_the_other_dtype
from executor_svc.worker.oracle.elementwise import PROBE_SHAPES, is_elementwise, keeps_length
from executor_svc.worker.oracle.names import differ_in_one_word, name_words
from executor_svc.worker.oracle.numpy_contract import is_no_reference
from executor_svc.worker.oracle.validity import Doubt, doubts
from executor_svc.worker.run.crashlog import read_crash
from executor_svc.worker.values.arrays import from_array, to_array
from executor_svc.worker.values.features import features, may_take_long
from tests.executor.harness import tensor

LOGS = sorted((Path(__file__).parent / "logs").glob("*.log"))
NAN, INF = math.nan, math.inf
DTYPES = st.sampled_from(["float16", "float32", "complex64", "int8", "uint64", "bool"])
ARRAYS = arrays(DTYPES, array_shapes(min_dims=0, min_side=0, max_side=3))
QUICK = settings(derandomize=True, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    ("left", "right", "symptom"),
    [
        (tensor([NAN, INF, 0.0]), tensor([-NAN, INF, -0.0]), None),
        (tensor([1.0]), tensor([1.00001]), None),
        (tensor([0.408], "float16"), tensor([0.4082], "float64"), None),
        (tensor([INF], "float16"), tensor([1e9], "float64"), None),
        (tensor([44], "int8"), tensor([300], "int64"), None),
        ((tensor(2.0), 3), [2.0, tensor(3, "int32")], None),
        (tensor([1.0], "float64"), tensor([1.0001], "float64"), "values"),
        (tensor([2**60], "int64"), tensor([2**60 + 1], "int64"), "values"),
        (tensor([False], "bool"), tensor([3], "int64"), "values"),
        (tensor([INF]), tensor([-INF]), "inf"),
        (tensor([INF]), tensor([1.0]), "inf"),
        (tensor([NAN]), tensor([1.0]), "nan"),
        (tensor([1.0]), tensor([[1.0]]), "shape"),
        (tensor([1.0]), [tensor([1.0])], "structure"),
        ({"a": tensor(["x"], "string")}, {"a": tensor(["y"], "string")}, "values"),
    ],
)
def test_results_are_compared_by_dtype_in_both_directions(left, right, symptom):
    with np.errstate(all="ignore"):
        for found in (difference(left, right), difference(right, left)):
            assert (found and found.symptom) == symptom


def test_integers_that_one_dtype_cannot_hold_are_no_agreement():
    counts = tensor([1, 2], "uint8")
    assert exceeds_the_other_dtype(counts, tensor([-1, -1], "int32"))
    assert not exceeds_the_other_dtype(counts, tensor([1, 255], "int32"))


@QUICK
@given(ARRAYS, ARRAYS)
def test_comparing_any_two_tensors_is_symmetric(first, second):
    a, b = from_array(first), from_array(np.resize(second, first.shape))
    with np.errstate(all="ignore"):
        assert (difference(a, b) is None) == (difference(b, a) is None)
    assert to_array(a).tobytes() == first.tobytes()


@pytest.mark.parametrize(
    ("value", "found"),
    [
        (tensor([1.5, -3.0]), set()),
        (tensor(NAN), {"nan", "scalar"}),
        (tensor([300.0, -0.0], "float16"), {"huge", "negative zero"}),
        (tensor([-128], "int8"), {"integer limit"}),
        (Tensor("float32", (0, 2**31)), {"empty", "extreme integer"}),
        ([1, 2**31], {"extreme integer"}),
    ],
)
def test_odd_input_is_recognised(value, found):
    assert features({"x": value}) == found


@pytest.mark.parametrize("path", LOGS, ids=lambda path: path.stem)
def test_real_crash_logs_are_read(path):
    """Each file has the signal, symptom and function that are expected, then the log as it was."""
    header, _, log = path.read_text().partition("\n\n")
    error, symptom, function = [line.partition(": ")[2] for line in header.split("\n")]
    crash = read_crash(Outcome(Status.CRASH, None, error, log))
    assert (crash.symptom, crash.function) == (symptom, function)
    for length in range(0, len(log), 97):
        assert read_crash(Outcome(Status.CRASH, None, error, log[:length])).symptom


def test_one_uncaught_status_is_one_cause_whatever_its_numbers():
    log = (
        "terminate called after throwing an instance of 'absl::lts_20260107::BadStatusOrAccess'\n"
        "  what():  Bad StatusOr access: INVALID_ARGUMENT: overflow in static extent product: "
    )
    shapes = ("dimensions=[9223372036854775806].", "dimensions=[2147483648, 2147483648].")
    first, second = (read_crash(Outcome(Status.CRASH, None, "SIGABRT", log + s)) for s in shapes)
    assert first.site == second.site != ""


@pytest.mark.parametrize(
    ("value", "may"),
    [
        (tensor([2] * 31, "int32"), True),
        ([28, 28, 3] * 3, True),
        (Lambda((), 1), True),
        (tensor([2] * 31), False),
        ([0, 28, -28], False),
    ],
)
def test_what_may_take_long_without_hanging(value, may):
    assert may_take_long({"shape": value}) is may


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32"])
@pytest.mark.parametrize(
    ("function", "expected"), [(np.copy, True), (lambda x: np.roll(x, 1, -1), False)]
)
def test_a_call_that_moves_elements_is_not_elementwise(dtype, function, expected):
    def run(arguments):
        return Outcome(Status.SUCCESS, from_array(function(to_array(arguments["x"])), dtype))

    assert is_elementwise(SimpleNamespace(run=run), {"x": tensor([1], dtype)}) is expected


@pytest.mark.parametrize(("start", "expected"), [(0, True), (-40, False)])
def test_a_bound_beyond_a_short_tensor_shows_in_a_long_one(start, expected):
    def run(arguments):
        return Outcome(Status.SUCCESS, from_array(to_array(arguments["x"])[start:], "float32"))

    assert keeps_length(SimpleNamespace(run=run), {"x": tensor([1.0, 2.0])}) is expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("AdaptiveAvgPool3d", "AdaptiveMaxPool3d", True),
        ("svd_lowrank", "pca_lowrank", True),
        ("MarginRankingLoss", "TripletMarginLoss", False),
        ("MaxPool2d", "MaxPool3d", False),
        ("sum", "prod", False),
    ],
)
def test_siblings_differ_in_one_word(first, second, expected):
    assert differ_in_one_word(name_words(first), name_words(second)) is expected


SLICE = Api("f", signatures=(Signature(tuple(map(Parameter, ("x", "index", "dim", "size", "w")))),))
VALID = {"x": Tensor("float32", (2, 3)), "index": tensor([0, 2], "int64"), "dim": 0, "size": 2}
VALID["w"] = Tensor("float32", (3,))


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"dim": -1}, None),
        ({"size": 1}, None),
        ({"x": tensor([[-5.0, NAN, 0.0]] * 2)}, None),
        ({"dim": 2}, Doubt.OUT_OF_RANGE),
        ({"index": tensor([0, 9], "int64")}, Doubt.OUT_OF_RANGE),
        ({"size": -1}, Doubt.NEGATIVE),
        ({"size": 0}, Doubt.ZERO),
        ({"size": 2**40}, Doubt.EXTREME),
        ({"size": "two"}, Doubt.TYPE),
        ({"w": Tensor("float32", (1, 3))}, Doubt.RANK),
        ({"w": Tensor("float32", (4,))}, Doubt.SHAPE),
        ({"w": Tensor("float64", (3,))}, Doubt.DTYPE),
    ],
)
def test_validity_is_read_from_the_values(change, doubt):
    found = doubts(SLICE, 0, VALID | change, [VALID])
    assert found.get(next(iter(change))) is doubt


MODE = Parameter("mode", required=False, default_known=True, default="clip")


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("hamming", {"x": tensor(1.5)}, True),
        ("hamming", {"x": tensor(2.0)}, False),
        ("unravel_index", {"x": 1, "y": tensor([-3, 3], "int32")}, True),
        ("unravel_index", {"x": 1, "y": tensor([3, 3], "int32")}, False),
        ("take", {"x": tensor([1.5]), "y": -1}, True),
        ("take", {"x": tensor([1.5]), "y": -1, "mode": "clip"}, False),
        ("sin", {"x": tensor([1.5])}, False),
    ],
)
def test_where_numpy_is_no_reference(name, arguments, expected):
    signature = Signature((Parameter("x"), Parameter("y"), MODE))
    api = Api("f", signatures=(signature,), reference=f"numpy.{name}")
    assert is_no_reference(api, 0, arguments) is expected


@pytest.mark.parametrize(
    ("function", "expected"), [(np.copy, True), (lambda x: np.moveaxis(x, 0, -2), False)]
)
def test_a_call_may_move_elements_only_from_rank_three(function, expected):
    def run(arguments):
        return Outcome(Status.SUCCESS, from_array(function(to_array(arguments["x"])), "float32"))

    side, arguments = SimpleNamespace(run=run), {"x": tensor([1.0])}
    assert is_elementwise(side, arguments)
    assert is_elementwise(side, arguments, (3, 4, 5)) is expected


@pytest.mark.parametrize("axis", [0, -1])
def test_no_ordinary_rotation_passes_for_elementwise(axis):
    def passes(shift):
        def run(arguments):
            rolled = np.roll(to_array(arguments["x"]), shift, axis)
            return Outcome(Status.SUCCESS, from_array(rolled, "float32"))

        side = SimpleNamespace(run=run)
        return all(is_elementwise(side, {"x": tensor([1.0])}, shape) for shape in PROBE_SHAPES)

    assert [shift for shift in range(257) if passes(shift)] == [0]
