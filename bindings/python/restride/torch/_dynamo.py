"""How torch.compile takes a call: as one node, whose ops it traces later on its own tensors.

Such a node takes only tensors and plain values, so a Convert goes in as a tuple. Importing this
loads the compiler.
"""

from typing import Any

import torch

from .._convert import Convert, plain
from .._core import Error
from .._dispatch import apply
from .._types import Arguments, Op, Options
from ._read_only import ReadOnlyError, refuse_marked


class _Refusal(torch._dynamo.exc.Unsupported, Error):
    """Bad input. The compiler would hide a plain Error within one of its own."""


def call(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, convert, copy, check_indices = options
    refuse_marked("restride", out)
    fields = convert and (convert.dtype, convert.scale, convert.bias, convert.axis)
    run = _node if isinstance(op, str) else _run  # The graph cannot hold a plan's chain.
    result = run(op, x, _numbers(arguments), out, fields, copy, check_indices)
    if not isinstance(result, tuple):
        return result if out is None else out
    return result[0] if out is None else out, tuple([empty.shape[1] for empty in result[1:]])


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(*given: Any) -> Any:
    result = _run(*given)
    if not isinstance(result, tuple):
        return result
    # A node returns only tensors, so a sparse op's dense shape goes out as sizes of empty ones.
    return result[0], *[result[0].new_empty((0, size)) for size in result[1]]


# After a graph break the compiler would read this too, and come back here for ever.
@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run(op: Op, x: Any, arguments: Arguments, out: Any, fields: Any, *options: Any) -> Any:
    try:
        return apply(
            op, x, _numbers(arguments), out, fields and Convert(*_numbers(fields)), *options
        )
    except Error as error:
        # A _Refusal may break the graph, and the views of a flip would lose their mark there.
        if isinstance(error, ReadOnlyError) or torch._guards.CompileContext.try_get() is None:
            raise
        raise _Refusal(str(error)) from error


def _numbers(value: Any) -> Any:
    """Arguments without arrays, which the compiler would hand on without their data."""
    if isinstance(value, dict):
        return {name: _numbers(item) for name, item in value.items()}
    if isinstance(value, (tuple, list)):
        return tuple([_numbers(item) for item in value])
    return float(value) if isinstance(value, torch.SymFloat) else plain(value, "an argument")
