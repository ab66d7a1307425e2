"""Reads a signature as documentation prints it, such as `sum(input, *, dtype=None) -> Tensor`."""

from __future__ import annotations

import ast
import re

from deeprel.model.api import Parameter, Passing, Signature

_MAX_INTEGER_BITS = 128
_PARAMETER = re.compile(r"(\*{0,2})\s*([A-Za-z_]\w*)\s*(?::([^=]*))?(?:=(.*))?", re.DOTALL)
_DECLARED_KINDS = (
    (r"(list|tuple|sequence|iterable)\W+(torch\.)?tensor", "tensor[]"),
    (r"(list|tuple|sequence)\W+(of )?int|_size_|\bsize\b|\bshape\b", "int[]"),
    (r"(list|tuple|sequence)\W+(of )?float", "float[]"),
    (r"tensor\b|array", "tensor"),
    (r"\bint(eger)?\b", "int"),
    (r"\bfloat\b|\bnumber\b|\bscalar\b", "float"),
    (r"\bbool(ean)?\b", "bool"),
    (r"\bstr(ing)?\b", "str"),
    (r"dtype", "dtype"),
    (r"callable|\bfunction\b", "callable"),
)


def declared_kinds(annotation: str) -> tuple[str, ...]:
    """The kinds of value that a type annotation or a documented type names."""
    kinds = []
    rest = annotation.lower()
    for pattern, kind in _DECLARED_KINDS:
        rest, found = re.subn(pattern, " ", rest)
        if found:
            kinds.append(kind)
    return tuple(kinds)


def parse_signature(text: str) -> Signature | None:
    """None if the text holds no complete parameter list."""
    pieces = _split(text.replace("\\*", "*"))
    if pieces is None:
        return None
    parameters: dict[str, Parameter] = {}
    passing = Passing.POSITIONAL
    for piece in pieces:
        if piece == "*":
            passing = Passing.KEYWORD
        match = _PARAMETER.fullmatch(piece)
        if match is None or match[1] == "**":
            continue
        stars, name, annotation, default = match.groups()
        known, value = _literal(default)
        parameters[name] = Parameter(
            name,
            Passing.VARIADIC if stars else passing,
            required=default is None and not stars,
            default_known=known,
            default=value,
            kinds=declared_kinds(annotation or ""),
        )
        if stars:
            passing = Passing.KEYWORD
    return Signature(tuple(parameters.values()))


def _literal(text: str | None) -> tuple[bool, object]:
    try:
        value = ast.literal_eval((text or "").strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False, None
    items = value if isinstance(value, (list, tuple)) else [value]
    if all(map(_is_plain, items)):
        return True, value
    return False, None


def _is_plain(item: object) -> bool:
    if type(item) is int:
        return item.bit_length() <= _MAX_INTEGER_BITS
    return item is None or isinstance(item, (bool, float, str))


def _split(text: str) -> list[str] | None:
    start = text.find("(")
    if start < 0:
        return None
    pieces, depth, quote = [""], 0, ""
    for character in text[start + 1 :]:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
            if depth < 0:
                return [piece.strip() for piece in pieces]
        elif character == "," and depth == 0:
            pieces.append("")
            continue
        pieces[-1] += character
    return None
