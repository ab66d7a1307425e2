"""Shows values and outcomes as short text."""

import numpy as np

from deeprel.model.excerpt import excerpt
from deeprel.model.expr import Expr, Tensor
from deeprel.model.finding import Outcome, Status
from deeprel.model.text import Printer
from executor_svc.worker.oracle.compare import as_tensor, mismatches
from executor_svc.worker.run.crashlog import read_crash
from executor_svc.worker.values import arrays


class _WithContents(Printer):
    def tensor(self, tensor: Tensor) -> str:
        head = f"{tensor.form} {tensor.dtype} {list(tensor.shape)}".strip()
        return f"{head} {_contents(tensor)}" if tensor.data else head


def outcome_text(outcome: Outcome) -> str:
    if outcome.status is Status.SUCCESS:
        return _WithContents().text(outcome.value)[:600]
    if outcome.status is Status.TIMEOUT:
        return "does not return"
    if outcome.status is Status.CRASH:
        crash = read_crash(outcome)
        place = f" in {crash.function}" if crash.function else ""
        return f"killed by {outcome.error}{place}{f': {crash.detail}' if crash.detail else ''}"[
            :400
        ]
    return excerpt(f"{outcome.error}: {outcome.message.strip().partition(chr(10))[0]}", 400)


def contrast(wrong: Expr, right: Expr, symptom: str) -> tuple[str, str]:
    """The two sides at the first place where they differ."""
    a, b = as_tensor(wrong), as_tensor(right)
    if a is None or b is None or "string" in (a.dtype, b.dtype):
        return _WithContents().text(wrong)[:60], _WithContents().text(right)[:60]
    if symptom == "shape":
        return f"shape {list(a.shape)}", f"shape {list(b.shape)}"
    if symptom == "dtype":
        return a.dtype, b.dtype
    with np.errstate(all="ignore"):
        index = int(np.argmax(mismatches(a, b)))
    first, second = (arrays.to_array(side).reshape(-1)[index].item() for side in (a, b))
    digits = digits_apart(first, second)
    return number_text(first, digits), number_text(second, digits)


def digits_apart(first: object, second: object) -> int:
    """So many show the first digit in which two numbers differ, and the next."""
    apart = (n for n in range(5, 17) if number_text(first, n) != number_text(second, n))
    return next(apart, 5) + 1


def number_text(value: object, digits: int = 6) -> str:
    return f"{value:.{digits}g}" if isinstance(value, (float, complex)) else str(value)


def _contents(tensor: Tensor) -> str:
    values = arrays.to_array(tensor)
    formats = {"float_kind": number_text, "complex_kind": number_text}
    text = np.array2string(values, threshold=24, separator=", ", formatter=formats)  # type: ignore[arg-type]
    return " ".join(text.split())
