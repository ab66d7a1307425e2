"""The decorator of the model's types."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    from typing import dataclass_transform

    @dataclass_transform(frozen_default=True, field_specifiers=(field,))
    def record(kind: type[T]) -> type[T]: ...

else:
    # Only the type checker keeps it frozen: a frozen dataclass takes three times as long to make.
    record = dataclass(unsafe_hash=True)
