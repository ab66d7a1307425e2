import dataclasses
import enum
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deeprel.model import codec
from deeprel.model import expr as nodes
from deeprel.model.text import Printer
from deeprel.v1 import executor_pb2, expr_pb2, model_pb2
from deeprel.wire import expr_from_proto, expr_to_proto, from_proto, to_proto

quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
words = st.text("abé_", max_size=3)
scalars = st.one_of(
    st.none(),
    st.just(...),
    st.booleans(),
    st.integers(-(2**70), 2**70),
    st.floats(),
    st.complex_numbers(),
    words,
    st.binary(max_size=3),
)


def tuples(items):
    return st.lists(items, max_size=2).map(tuple)


def maps(values):
    """Sorted, as protobuf keeps no order."""
    return st.dictionaries(words, values, max_size=2).map(lambda d: dict(sorted(d.items())))


def containers(inner):
    return st.lists(inner, max_size=2) | tuples(inner) | maps(inner)


def compounds(inner):
    args = st.builds(nodes.Arg, inner, words, st.integers(-1, 3), st.booleans())
    return st.one_of(
        containers(inner),
        st.builds(nodes.Call, inner, tuples(args)),
        st.builds(nodes.Attr, inner, words),
        st.builds(nodes.Index, inner, inner),
        st.builds(nodes.Slice, inner, inner, inner),
        st.builds(nodes.Op, st.sampled_from(nodes.BINARY_OPERATORS), tuples(inner)),
        st.builds(nodes.Lambda, tuples(words), inner),
    )


leaves = st.one_of(
    scalars,
    st.builds(nodes.Tensor, words, tuples(st.integers(-1, 2**40)), st.binary(max_size=3), words),
    *(st.builds(kind, words) for kind in (nodes.DType, nodes.Name, nodes.Helper, nodes.Param)),
)
expressions = st.recursive(leaves, compounds, max_leaves=6)
MESSAGES = [
    getattr(module, name)
    for module in (model_pb2, executor_pb2)
    for name in module.DESCRIPTOR.message_types_by_name
    if name in codec.MODEL_TYPES
]


def instances(descriptor):
    """Model values for a message, with every field of the proto drawn."""
    if descriptor.name == "Expr":
        return leaves
    fields = {field.name: field_values(field) for field in descriptor.fields}
    return st.builds(codec.MODEL_TYPES[descriptor.name], **fields)


def field_values(field):
    if field.message_type and field.message_type.GetOptions().map_entry:
        return maps(field_values(field.message_type.fields_by_name["value"]))
    if field.message_type:
        one = instances(field.message_type)
    elif field.enum_type:
        one = st.sampled_from(codec.MODEL_TYPES[field.enum_type.name])
    else:
        plain = {field.TYPE_STRING: words, field.TYPE_BOOL: st.booleans()}
        one = {**plain, field.TYPE_DOUBLE: st.floats()}.get(field.type, st.integers(0, 99))
    return tuples(one) if field.is_repeated else one


# These compare by repr, which unlike == tells 1 from True and 0.0 from -0.0, and equates NaNs.


@quick
@given(expressions)
def test_an_expression_survives_json_and_protobuf(expr):
    assert repr(codec.loads(codec.dumps(expr))) == repr(expr)
    received = expr_pb2.Expr.FromString(expr_to_proto(expr).SerializeToString())
    assert repr(expr_from_proto(received)) == repr(expr)


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message.__name__)
@settings(quick, max_examples=8)
@given(st.data())
def test_a_model_value_survives_json_and_protobuf(message, data):
    value = data.draw(instances(message.DESCRIPTOR))
    assert repr(codec.loads(codec.dumps(value))) == repr(value)
    received = message.FromString(to_proto(value, message).SerializeToString())
    assert repr(from_proto(received, type(value))) == repr(value)


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message.__name__)
def test_the_model_and_the_protos_have_the_same_fields(message):
    fields = dataclasses.fields(codec.MODEL_TYPES[message.__name__])
    assert {field.name for field in fields} == set(message.DESCRIPTOR.fields_by_name)


@quick
@given(expressions)
def test_an_expression_is_rebuilt_from_its_children(expr):
    assert repr(nodes.with_children(expr, nodes.children(expr))) == repr(expr)


@quick
@given(st.recursive(scalars, containers, max_leaves=4))
def test_a_printed_value_evaluates_to_itself(value):
    assert repr(eval(Printer().text(value))) == repr(value)


@pytest.mark.parametrize("tagged", [{}, {"eval": ["1"]}, {"Tensor": []}, {"bytes": ["?"]}])
def test_foreign_json_is_refused(tagged):
    with pytest.raises(ValueError):
        codec.loads(json.dumps(tagged))


def test_foreign_objects_are_not_encoded():
    with pytest.raises(TypeError):
        codec.dumps(enum.Enum("Level", "HIGH").HIGH)
