"""What reading an input gives, or why it gives nothing."""

from dataclasses import dataclass, field

from deeprel.model.expr import Expr


class InputError(Exception):
    """An input that cannot be used at all. Both parts are whole sentences for the user."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


@dataclass
class SeedInput:
    calls: list[Expr] = field(default_factory=list)
    # How many records could not be used, by reason.
    rejected: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The input is code, whose calls the executor gets by running it.
    trace: bool = False

    def reject(self, reason: str) -> None:
        self.rejected[reason] = self.rejected.get(reason, 0) + 1
