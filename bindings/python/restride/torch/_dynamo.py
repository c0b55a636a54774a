"""How torch.compile takes a call: as one node, whose ops it traces later on its own tensors.

Such a node takes only tensors and plain values, so a Convert goes in as a tuple. Importing this
loads the compiler.
"""

from typing import Any

import torch

from .._convert import Convert, plain
from .._core import Error
from .._hosts import functions
from .._types import Arguments
from ._read_only import ReadOnlyError, refuse_marked

_CONVERT = "restride.Convert"


class _Refusal(torch._dynamo.exc.Unsupported, Error):
    """Bad input. The compiler would hide a plain Error within one of its own."""


def call(name: str, out: Any, arguments: Arguments, keywords: dict[str, Any]) -> Any:
    refuse_marked("restride", out)
    result = _node(name, _pack(arguments), _pack(keywords))
    if not isinstance(result, tuple):
        return result if out is None else out
    return result[0] if out is None else out, tuple([empty.shape[1] for empty in result[1:]])


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(name: str, arguments: Arguments, keywords: dict[str, Any]) -> Any:
    result = _run(name, arguments, keywords)
    if not isinstance(result, tuple):
        return result
    # A node returns only tensors, so a sparse op's dense shape goes out as sizes of empty ones.
    return result[0], *[result[0].new_empty((0, size)) for size in result[1]]


# After a graph break the compiler would read this too, and come back here for ever.
@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run(name: str, arguments: Arguments, keywords: dict[str, Any]) -> Any:
    try:
        return functions[name](*_unpack(arguments), **_unpack(keywords))
    except Error as error:
        # A _Refusal may break the graph, and the views of a flip would lose their mark there.
        if isinstance(error, ReadOnlyError) or torch._guards.CompileContext.try_get() is None:
            raise
        raise _Refusal(str(error)) from error


def numbers(value: Any) -> Any:
    """An op's arguments without arrays, which the compiler would hand on without their data."""
    if isinstance(value, dict):
        return {name: numbers(item) for name, item in value.items()}
    if isinstance(value, (tuple, list)):
        return tuple([numbers(item) for item in value])
    return plain(value, "an argument")


def _pack(value: Any) -> Any:
    if isinstance(value, Convert):
        return (_CONVERT, value.dtype, value.scale, value.bias, value.axis)
    if isinstance(value, dict):
        return {name: _pack(item) for name, item in value.items()}
    if isinstance(value, (tuple, list)):
        packed = [_pack(item) for item in value]
        return packed if isinstance(value, list) else tuple(packed)
    return value


def _unpack(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unpack(item) for name, item in value.items()}
    if not isinstance(value, (tuple, list)):
        return float(value) if isinstance(value, torch.SymFloat) else value
    unpacked = [_unpack(item) for item in value]
    if unpacked and type(unpacked[0]) is str and unpacked[0] == _CONVERT:
        return Convert(*unpacked[1:])
    return unpacked if isinstance(value, list) else tuple(unpacked)
