"""A constant for what the partner requires beyond the source: `full_like(x, 0)`."""

from collections.abc import Iterator
from itertools import islice, product

from deeprel.model.api import Parameter
from deeprel.model.expr import Expr, kind_of, tensors_in
from deeprel.model.relation import Relation
from synth_svc.candidate import candidate
from synth_svc.mapping import Mapping
from synth_svc.side import Side

_MOST_MISSING = 2
_MOST_CANDIDATES = 7
_MOST_FLAGS = 2
_NUMBERS = (0, 1, -1, 2)
_AXES = (0, 1, -1, -2)
_FLAGS = (False, True)
_SMALL_TENSOR = 16


def propose(by_overload: list[list[Mapping]]) -> Iterator[Relation]:
    open_ones = (
        mapping
        for mappings in by_overload
        for mapping in mappings[:2]
        if mapping.pairs and 0 < len(mapping.missing()) <= _MOST_MISSING
    )
    for mapping in islice(open_ones, 1):
        missing = mapping.missing()
        choices = [list(enumerate(_constants(mapping.partner, p))) for p in missing]
        likeliest = sorted(product(*choices), key=lambda picks: sum(rank for rank, _ in picks))
        for picks in likeliest[:_MOST_CANDIDATES]:
            values = {p.name: value for p, (_, value) in zip(missing, picks, strict=True)}
            yield candidate(mapping, "constant", values)


def propose_flags(by_overload: list[list[Mapping]]) -> Iterator[Relation]:
    """The partner with one of its own flags turned round: `transpose(x, conjugate=True)`."""
    for mapping in islice((m[0] for m in by_overload if not m[0].missing()), 1):
        given = {b for _, b in mapping.pairs}
        flags = (
            p for p in mapping.partner.operands if type(p.default) is bool and p.name not in given
        )
        for flag in islice(flags, _MOST_FLAGS):
            yield candidate(mapping, "constant", {flag.name: not flag.default})


def _constants(partner: Side, parameter: Parameter) -> list[Expr]:
    kinds = partner.kinds[parameter.name]
    seeded = partner.values(parameter.name)
    constants: list[Expr] = list(parameter.choices[:4])
    takes_list = "int[]" in (map(kind_of, seeded) if seeded else kinds)
    if takes_list:
        constants += [[axis] for axis in _AXES]
    if not kinds or kinds & {"int", "float", "complex", "tensor"}:
        constants += _NUMBERS
    # A large tensor is an operand that the source lacks, not a setting.
    small = (v for v in seeded if sum(t.size for t in tensors_in(v)) <= _SMALL_TENSOR)
    constants += islice(small, 1)
    if not kinds or "bool" in kinds:
        constants += _FLAGS
    if not kinds or "none" in map(kind_of, seeded):
        constants.append(None)
    return list({repr(constant): constant for constant in constants}.values())
