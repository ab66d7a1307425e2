"""Writes expressions as the code that a user of the library would write."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Callable

from deeprel.model.expr import (
    BUILTINS,
    Arg,
    Arguments,
    Call,
    DType,
    Expr,
    Helper,
    Lambda,
    Name,
    Param,
    Tensor,
    tensors_in,
    walk,
)
from deeprel.model.text import Printer
from executor_svc.worker.run import device_lines
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.run.submodules import modules_used
from executor_svc.worker.scripts import literals
from executor_svc.worker.scripts.layout import masked, mentions, wrapped

_MODULES = {
    name: f"import {name}" for name in ("contextlib", "ctypes", "functools", "pickle", "signal")
}
_MODULES["np"] = "import numpy as np"
# The names that the lines around a call use.
_RESERVED = frozenset(
    (*_MODULES, "os", "error", "expected", "actual", "float", "complex", "range", "zip", "slice")
) | {"isinstance", "list", "tuple", "len", "any", "print", "repr", "str", "result", "part"}
_RESERVED |= {"sample", "tape", "outer", "first", "step", "accumulator"}


class Code(str):
    """Stands in an expression for text that is written already."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class SourcePrinter(Printer):
    """The arguments named in `variables` are written as variables, and all others as values."""

    def __init__(
        self,
        adapter: Adapter,
        arguments: Arguments,
        variables: Collection[str],
        calls: Expr = None,
        quotes: bool = False,
    ) -> None:
        """`calls` is what will be printed. If it `quotes`, a twin's helper may be pasted in."""
        self._adapter, self._arguments, self._variables = adapter, arguments, variables
        self._quotes = quotes
        self._scope: Mapping[str, str] = {}
        self._names: dict[str, str] = {}
        nodes = list(walk([calls, arguments]))
        self._taken = {*_RESERVED, adapter.prefix, *adapter.idioms.imports}
        self._taken |= {node.path.partition(".")[0] for node in nodes if type(node) is Name}
        self._taken |= {
            node.name for node in nodes if type(node) is Helper and node.name in BUILTINS
        }
        self._taken |= set(dir(adapter.helpers)) if quotes else set()
        # The helpers that have been printed by name.
        self.helpers: dict[str, None] = {}
        # Whether long tensors are cut short, for code that is only read.
        self.abbreviates = False
        # May put the converted form of a variable into a variable of its own.
        self.bind: Callable[[str, str], str] = lambda variable, code: code
        # The others choose first, since these two have no name of their own.
        for name in sorted(variables, key=lambda name: name in ("self", "input")):
            self.variable(name)

    def variable(self, name: str) -> str:
        if name not in self._names:
            is_list = type(self._arguments.get(name)) in (list, tuple)
            usual = ("tensors", "xs") if is_list else ("x", "a", "tensor")
            own = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII).rstrip("_") or "x"
            choices = usual if name in ("self", "input") else (own, f"{own}_tensor")
            self._names[name] = self.fresh(*choices)
        return self._names[name]

    def fresh(self, *choices: str) -> str:
        """Takes the first of the names that is free, or else a numbered one."""
        numbered = (f"{choices[0]}{number}" for number in range(2, len(self._taken) + 3))
        free = (n for n in (*choices, *numbered) if n not in self._taken)
        name = next(n for n in free if not keyword.iskeyword(n))
        self._taken.add(name)
        return name

    def definitions(self) -> dict[str, str]:
        """The statement that sets each variable."""
        lines = {}
        for name in self._variables:
            value = self._arguments[name]
            owner = self._borrowed(value)
            code = (
                owner[0].format(self.tensor(replace(value, form=""))) if owner else self.text(value)
            )
            lines[self.variable(name)] = f"{self.variable(name)} = {code}"
        return lines

    @contextmanager
    def scope(self, codes: Mapping[str, str]) -> Iterator[None]:
        """Inside it, these parameters are written as the given code."""
        outer, self._scope = self._scope, {**self._scope, **codes}
        try:
            yield
        finally:
            self._scope = outer

    def program(self, body: Iterable[str], modules: Iterable[str]) -> str:
        """A whole script: imports, the helpers that were printed, and the body."""
        adapter = self._adapter
        lines = "\n".join(part for line in body for part in wrapped(line))
        text = "\n\n".join([*self._helper_sources(), lines])
        code = masked(text)
        used = [line for name, line in _MODULES.items() if re.search(rf"(?<![\w.]){name}\.", code)]
        module = adapter.module.__name__
        library = f"import {module}" + (f" as {adapter.prefix}" if adapter.prefix != module else "")
        added = modules_used(code, modules)
        extra = [f"import {name}" for name in (*added, *adapter.modules_named_in(code))]
        extra += [line for name, line in adapter.idioms.imports.items() if mentions(code, name)]
        head = [*used, library, *extra, *filter(None, [adapter.setup_statement])]
        return device_lines.added(adapter, "\n".join([*head, "", text, ""]))

    def text(self, expr: Expr) -> str:
        if type(expr) is str and not {"'", '"'} & set(expr):
            return f'"{repr(expr)[1:-1]}"'
        if type(expr) is not Lambda:
            return super().text(expr)
        with self.scope({name: self.variable(name) for name in expr.params}):
            return super().text(expr).replace("lambda : ", "lambda: ", not expr.params)

    def param(self, param: Param) -> str:
        name = param.name
        if name in self._scope:
            return self._scope[name]
        if name in self._arguments and name not in self._variables:
            return self.text(self._arguments[name])
        owner = self._borrowed(self._arguments.get(name))
        return owner[1].format(self.variable(name)) if owner else self.variable(name)

    def dtype(self, dtype: DType) -> str:
        return self._adapter.dtype_source(dtype.name)

    def helper(self, helper: Helper) -> str:
        if helper.name not in BUILTINS:
            self.helpers[helper.name] = None
        return helper.name

    def tensor(self, tensor: Tensor) -> str:
        dense = replace(tensor, form="")
        code = (literals.abbreviated if self.abbreviates else literals.literal)(
            self._adapter, dense
        )
        if not tensor.form:
            return code
        if self.abbreviates and (owner := self._borrowed(tensor)):
            return owner[1].format(owner[0].format(code))
        short = self._template(tensor.form, dense)
        return short.format(code) if short else f"{self.helper(Helper(tensor.form))}({code})"

    def call(self, call: Call) -> str:
        function = call.function
        if type(function) is Helper and function.name not in BUILTINS:
            short = self._helper_call(function.name, call)
        elif type(function) is Call and type(function.function) is Helper:
            short = self._reference_call(function, call)
        else:
            short = self._method_call(call)
        return short or super().call(call)

    def each(self, value: Expr, code: str, template: Callable[[Tensor], str]) -> str:
        """Code that applies a template to each tensor in a value; "" if one has no template."""
        if type(value) is Tensor:
            return template(value).format(code)
        tensors = tensors_in(value)
        templates = {template(tensor) for tensor in tensors}
        if templates <= {"{0}"}:
            return code
        if "" in templates or type(value) not in (list, tuple):
            return ""
        is_written_out = not code.isidentifier()
        if len(templates) == 1 and tensors == list(value) and not is_written_out:
            return f"[{templates.pop().format('t')} for t in {code}]"
        items = [
            self.each(item, self.text(item) if is_written_out else f"{code}[{index}]", template)
            for index, item in enumerate(value)
        ]
        return f"[{', '.join(items)}]" if all(items) else ""

    def _borrowed(self, value: Expr) -> tuple[str, str] | None:
        return self._adapter.idioms.borrowed.get(value.form) if type(value) is Tensor else None

    def _template(self, helper: str, tensor: Tensor) -> str:
        adapter = self._adapter
        own = adapter.idioms.converted(helper, tensor)
        return own or adapter.inline_helper(helper, tensor)

    def _converted(self, helper: str, argument: Expr) -> str:
        value = self._arguments.get(argument.name) if type(argument) is Param else argument
        return self.each(value, self.text(argument), lambda tensor: self._template(helper, tensor))

    def _helper_call(self, helper: str, call: Call) -> str:
        first = call.args[0].value if len(call.args) == 1 else None
        if type(first) is str and helper in self._adapter.inline_helpers:
            return self._adapter.inline_helpers[helper].format(first)
        if type(first) is Param and first.name in self._arguments:
            # As the last resort a script runs the very code that found the fault.
            if self._quotes and helper in self._adapter.idioms.twins:
                return "" if tensors_in(self._arguments[first.name]) else self.text(first)
            code = self._converted(helper, first)
            return code and self.bind(self.variable(first.name), code)
        return self._adapter.idioms.helper_call(helper, self.arguments(call))

    def _reference_call(self, function: Call, call: Call) -> str:
        """`numpy_reference("numpy.sin")(x)` becomes `np.sin(x.numpy())`."""
        helper, path = function.function.name, function.args[0].value if function.args else None
        if self._quotes or type(path) is not str or helper not in self._adapter.idioms.twins:
            return ""
        codes = [Code(self._converted(helper, arg.value)) for arg in call.args]
        args = [Arg(code, a.name, a.position, a.spread) for code, a in zip(codes, call.args)]
        name = Name(re.sub(r"^numpy\.", "np.", path))
        return super().call(Call(name, tuple(args))) if all(codes) else ""

    def _method_call(self, call: Call) -> str:
        """`torch.Tensor.add(x, y)` becomes `x.add(y)`."""
        path = call.function.path if type(call.function) is Name else ""
        owner, _, method = path.rpartition(".")
        if owner != f"{self._adapter.prefix}.Tensor" or method.startswith("_") or not call.args:
            return ""
        first = receiver = call.args[0].value
        while type(first) is Call and type(first.function) is Helper and first.args:
            first = first.args[0].value
        if type(first) is not Param or type(self._arguments.get(first.name)) is not Tensor:
            return ""
        rest = self.arguments(call)[1:]
        return f"{self.operand(receiver)}.{method}({', '.join(rest)})"

    def _helper_sources(self) -> list[str]:
        """Of the helpers that were printed, and of those that they call."""
        helpers, sources = self._adapter.helpers, {}
        pending = list(self.helpers)
        while pending:
            name = pending.pop()
            if name not in sources:
                sources[name] = _without_annotations(getattr(helpers, name))
                words = set(re.findall(r"(?<![\w.])\w+(?=[(,])", sources[name]))
                pending += sorted(w for w in words if inspect.isfunction(getattr(helpers, w, None)))
        return list(sources.values())[::-1]


def _without_annotations(function: Any) -> str:
    def bare(header: re.Match[str]) -> str:
        return re.sub(r": \w+(?: (=) )?| -> \w+", lambda part: part[1] or "", header[0])

    return re.sub(r"(?m)^ *def .*", bare, inspect.getsource(function)).rstrip()
