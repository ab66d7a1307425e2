"""Relations and twins. The fields are described in protos/deeprel/v1/model.proto."""

from __future__ import annotations

from dataclasses import field
from enum import Enum

from deeprel.model.expr import Arguments, Expr
from deeprel.model.record import record

# The origin of a relation whose partner is a function of NumPy or SciPy.
REFERENCE = "reference"
# And of one whose partner is a function of the library that `Relation.library` names.
COUNTERPART = "counterpart"
# Starts an entry of `Relation.excluded` for input on which both sides succeed.
DIFFERS_FOR = "differs for "


class RelationKind(Enum):
    VALUE = "value"
    STATUS = "status"


class TwinStyle(Enum):
    ALL_INPUTS = "all-inputs"
    EACH_INPUT = "each-input"
    FUNCTION = "function"
    TRANSFORM = "transform"
    OUT = "out"
    REFERENCE = "reference"
    SETTING = "setting"
    INSTANCE = "instance"


@record
class Relation:
    source: str
    signature: int
    partner: str
    right: Expr
    left: Expr = None
    kind: RelationKind = RelationKind.STATUS
    origin: str = ""
    declared: bool = False
    call: str = ""
    defaults: Arguments = field(default_factory=dict)
    partner_signature: int = -1
    twin: str = ""
    form: str = ""
    slow: bool = False
    agreed: int = 0
    excluded: tuple[str, ...] = ()
    partner_traits: tuple[str, ...] = ()
    rarity: int = 0
    library: str = ""


@record
class Gap:
    source: str
    signature: int
    partner: str
    twin: str
    form: str
    call: str
    reason: str
    stage: str = ""


@record
class TwinForm:
    twin: str
    form: str
    style: TwinStyle
    left_form: str = ""
    slow: bool = False
    ignores_result: bool = False
