"""Records what a batch compares. It runs for every case, so it only looks at what is at hand."""

from __future__ import annotations

from deeprel.model.api import Api, Parameter
from deeprel.model.coverage import (
    A_TENSOR,
    MAX_OPTION_VALUES,
    RELATED_APIS,
    UNSET,
    Compared,
    OptionValues,
    OracleExtent,
)
from deeprel.model.expr import Arguments, Expr, Tensor
from deeprel.model.finding import Outcome, Status
from deeprel.model.text import Printer
from executor_svc.worker.oracle.compare import is_informative
from executor_svc.worker.values.arguments import lead_tensor, tensors_of

TOO_LARGE = "their results were too large to compare quickly"
TOO_SLOW = "they were too slow to meet every relation"
UNSTEADY = "they gave another result when the call was repeated"

# A child that dies takes its record along, so news is sent after at most so many cases.
_UNSENT_CASES = 32
_MAX_VALUE_LENGTH = 40
_SCALARS = frozenset((type(None), bool, int, str))
_PRINTER = Printer()


class _Extent:
    def __init__(self) -> None:
        self.dtypes: dict[str, None] = {}
        self.shape: tuple[int, ...] = ()
        self.size = 0


class CoverageRecorder:
    def __init__(self, api: Api, expects_deaths: bool = False) -> None:
        self._api = api
        self._patience = 0 if expects_deaths else _UNSENT_CASES
        self._extents: dict[str, _Extent] = {}
        self._options: dict[str, dict[str, None]] = {}
        self._accepted: dict[str, None] = {}
        self._rejected: dict[str, None] = {}
        self._omissions: dict[str, None] = {}
        self._has_news, self._unsent = False, 0

    @property
    def is_due(self) -> bool:
        return self._has_news and self._unsent > self._patience

    def start_case(self, signature: int, arguments: Arguments, outcome: Outcome) -> None:
        self._signature, self._arguments, self._result = signature, arguments, outcome.value
        self._counts: bool | None = None
        self._unsent += 1
        lead = lead_tensor(arguments)
        self._dtype = lead.dtype if lead else ""
        if lead:
            is_valid = outcome.status is Status.SUCCESS
            self._note(self._accepted if is_valid else self._rejected, lead.dtype)

    def add_comparison(self, oracle: str) -> None:
        """The current case's values were compared: by a twin, or with "" by another API."""
        if self._counts is None:
            # That two empty results agree says nothing.
            self._counts = type(self._result) is Tensor and bool(self._result.data)
            self._counts = self._counts or is_informative(self._result)
            if self._counts:
                self._survey_case()
        if not self._counts:
            return
        extent = self._extents.get(oracle)
        if extent is None:
            extent, self._has_news = self._extents.setdefault(oracle, _Extent()), True
        if self._dtype and self._dtype not in extent.dtypes:
            self._note(extent.dtypes, self._dtype)
        if self._size > extent.size:
            extent.size, extent.shape, self._has_news = self._size, self._shape, True

    def add_omission(self, reason: str) -> None:
        self._note(self._omissions, reason)

    def take(self) -> Compared | None:
        """All so far, unless that has been taken already."""
        if not self._has_news:
            return None
        self._has_news, self._unsent = False, 0
        return Compared(
            tuple(
                OracleExtent(oracle or RELATED_APIS, tuple(extent.dtypes), extent.shape)
                for oracle, extent in self._extents.items()
            ),
            tuple(OptionValues(name, tuple(seen)) for name, seen in self._options.items()),
            tuple(self._accepted),
            tuple(self._rejected),
            tuple(self._omissions),
        )

    def _survey_case(self) -> None:
        sizes = [(tensor.size, tensor.shape) for tensor in tensors_of(self._arguments)]
        self._size, self._shape = max(sizes, default=(0, ()))
        for parameter in self._api.signatures[self._signature].parameters:
            seen = self._options.get(parameter.name, {})
            if len(seen) < MAX_OPTION_VALUES and (text := _option(parameter, self._arguments)):
                self._note(self._options.setdefault(parameter.name, seen), text)

    def _note(self, seen: dict[str, None], item: str) -> None:
        if item not in seen:
            seen[item], self._has_news = None, True


def _option(parameter: Parameter, arguments: Arguments) -> str:
    """Empty for a tensor that every call needs."""
    if parameter.name in arguments:
        value = arguments[parameter.name]
    elif parameter.default_known:
        value = parameter.default
    else:
        return UNSET
    if _holds_tensors(value):
        return "" if parameter.required else A_TENSOR
    text = repr(value) if type(value) in _SCALARS else _PRINTER.text(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def _holds_tensors(value: Expr) -> bool:
    first = value[0] if type(value) in (list, tuple) and value else value
    return type(first) is Tensor
