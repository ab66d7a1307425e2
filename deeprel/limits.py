"""Limits on what a request may hold. Its size is limited by the channel."""

from deeprel.model.expr import Expr, Tensor, children

# Protobuf's own limit.
MAX_MESSAGE_DEPTH = 100
MAX_CALLS = 2000
MAX_CASES = 100_000
MAX_CALL_SECONDS = 600
MAX_EXPRESSION_DEPTH = 24
MAX_RANK = 64
# The most that a child builds.
MAX_ELEMENTS = 1 << 22


class BadRequest(Exception):
    """Ends a request with INVALID_ARGUMENT. The text is a whole message."""


def check_expression(expr: Expr, depth: int = 1) -> None:
    if depth > MAX_EXPRESSION_DEPTH:
        raise BadRequest(f"An expression may nest {MAX_EXPRESSION_DEPTH} levels. Flatten it.")
    if type(expr) is Tensor:
        if len(expr.shape) > MAX_RANK or min(expr.shape, default=0) < 0:
            raise BadRequest(f"A tensor may have {MAX_RANK} dimensions, and none that is negative.")
        if expr.size > MAX_ELEMENTS:
            raise BadRequest(f"A tensor may have {MAX_ELEMENTS:,} elements. Use a smaller shape.")
    for child in children(expr):
        check_expression(child, depth + 1)
