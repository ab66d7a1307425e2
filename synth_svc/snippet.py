"""Finds the Python expressions in a piece of documentation."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator

_MAX_CHARACTERS = 2000
_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.) ?", re.MULTILINE)
_CALL_START = re.compile(r"[A-Za-z_][\w.]*\(")
_CALL_END = re.compile(r"[)\]](?:\.\w+)*")
_BARE_NAME = re.compile(r"[\s`~]*([A-Za-z_]\w*(?:\.\w+)*)(?:\(\))?[\s`.]*")
# Documentation is full of strings such as "\s", of which the parser would warn.
warnings.filterwarnings("ignore", module="<documentation>")


def bare_name(text: str) -> str:
    """The dotted name that is all of the text, or ""."""
    match = _BARE_NAME.fullmatch(text)
    return match[1] if match else ""


def expressions(text: str) -> Iterator[ast.expr]:
    text = textwrap.dedent(_PROMPT.sub("", text[:_MAX_CHARACTERS])).strip("`\n")
    whole = _parsed(text)
    for module in [whole] if whole else filter(None, map(_code_in_prose, text.splitlines())):
        for statement in module.body:
            if isinstance(statement, ast.Expr | ast.Assign | ast.Return) and statement.value:
                yield from _sides(statement.value)


def _sides(node: ast.expr) -> list[ast.expr]:
    """In documentation, `a == b` mostly states that the two are equal."""
    if isinstance(node, ast.Compare) and all(isinstance(op, ast.Eq) for op in node.ops):
        return [node, node.left, *node.comparators]
    return [node]


def _code_in_prose(line: str) -> ast.Module | None:
    start = _CALL_START.search(line)
    if start is None:
        return None
    ends = [end.end() for end in _CALL_END.finditer(line, start.end())][:8]
    tries = [line.strip(), *(line[start.start() : end] for end in reversed(ends))]
    return next(filter(None, map(_parsed, tries)), None)


def _parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code, "<documentation>")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
