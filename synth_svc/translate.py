"""Translates a Python expression from documentation into ours. Nothing is evaluated."""

import ast
import re
from dataclasses import dataclass

from deeprel.model import expr as nodes
from deeprel.model.api import Api, ApiKind
from deeprel.model.expr import BUILTINS, Arg, Expr
from synth_svc.scope import Scope

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.USub: "-",
    ast.Invert: "~",
}
_DTYPE = re.compile(r"bool|string|bfloat16|(q?u?int|float|complex)\d+")
_C_TYPES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
_OTHER_MODULES = {"np", "numpy", "scipy", "math"}


class _Refused(Exception):
    pass


@dataclass(frozen=True)
class Template:
    # Each free name is a Param, whether or not the source has one of that name.
    body: Expr
    # In the order in which they are written.
    free_names: tuple[str, ...]
    # The outermost first.
    apis: tuple[Api, ...]


def translate(node: ast.expr, scope: Scope) -> Template | None:
    """None unless all that it calls is in the scope or a harmless builtin."""
    translator = _Translator(scope)
    try:
        body = translator.expr(node)
    except (_Refused, RecursionError):
        return None
    if nodes.is_too_deep(body):
        return None
    return Template(body, tuple(dict.fromkeys(translator.free_names)), tuple(translator.apis))


class _Translator:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._modules = scope.roots | _OTHER_MODULES
        self.free_names: list[str] = []
        self.apis: list[Api] = []

    def expr(self, node: ast.expr | None) -> Expr:
        match node:
            case None:
                return None
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -value
            case ast.List(items):
                return [self.expr(item) for item in items]
            case ast.Tuple(items):
                return tuple(self.expr(item) for item in items)
            case ast.Name(name) if name not in self._modules:
                self.free_names.append(name)
                return nodes.Param(name)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript(value, index):
                return nodes.Index(self.expr(value), self.expr(index))
            case ast.Slice(start, stop, step):
                return nodes.Slice(self.expr(start), self.expr(stop), self.expr(step))
            case ast.UnaryOp(op, operand):
                return self._operation(op, operand)
            case ast.BinOp(left, op, right):
                return self._operation(op, left, right)
            case ast.Compare(left, [op], [right]):
                return self._operation(op, left, right)
            case ast.Call():
                return self._call(node)
        raise _Refused

    def _operation(self, op: ast.AST, *operands: ast.expr) -> Expr:
        if type(op) not in _OPERATORS:
            raise _Refused
        return nodes.Op(_OPERATORS[type(op)], tuple(map(self.expr, operands)))

    def _attribute(self, node: ast.Attribute) -> Expr:
        path = _dotted(node)
        if path.partition(".")[0] not in self._modules:
            return self._member(node)
        dtype = _C_TYPES.get(node.attr, node.attr)
        return nodes.DType(dtype) if _DTYPE.fullmatch(dtype) else self._callable(node)

    def _member(self, node: ast.Attribute) -> Expr:
        if node.attr.startswith("_"):
            raise _Refused
        return nodes.Attr(self.expr(node.value), node.attr)

    def _callable(self, node: ast.expr) -> Expr:
        path = _dotted(node)
        if path in BUILTINS:
            return nodes.Helper(path)
        if path and (api := self._scope.resolve(path)):
            self.apis.append(api)
            return nodes.Name(api.name)
        on_value = path.partition(".")[0] not in self._modules
        if on_value and isinstance(node, ast.Attribute) and (api := self._scope.method(node.attr)):
            self.apis.append(api)
            return self._member(node)
        if isinstance(node, ast.Call):
            api = self._scope.resolve(_dotted(node.func))
            if api and api.kind is ApiKind.CLASS:
                return self._call(node)
        raise _Refused

    def _call(self, node: ast.Call) -> Expr:
        function = self._callable(node.func)
        is_builtin = type(function) is nodes.Helper
        args = []
        for position, arg in enumerate(node.args):
            # What a builtin is given to call must pass the same check as what is called directly.
            if position == 0 and function == nodes.Helper("map"):
                args.append(Arg(self._callable(arg), position=0))
            elif isinstance(arg, ast.Starred):
                args.append(Arg(self.expr(arg.value), position=position, spread=True))
            else:
                args.append(Arg(self.expr(arg), position=position))
        for keyword in node.keywords:
            if keyword.arg is None or is_builtin:
                raise _Refused
            args.append(Arg(self.expr(keyword.value), keyword.arg))
        return nodes.Call(function, tuple(args))


def _dotted(node: ast.expr) -> str:
    """A path such as "torch.linalg.det", or "" for any other expression."""
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
