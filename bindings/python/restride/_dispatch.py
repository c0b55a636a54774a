"""Hands each call to the module that knows the input's library."""

from typing import Any

from numpy import ndarray

from . import _numpy
from ._convert import Convert
from ._core import call
from ._libraries import adopted, check_alike, is_a, is_compiling, library_of, refuse_out
from ._stand_ins import StandIn
from ._types import WITH_OPERANDS, Arguments, Op, Options, items


def apply(
    op: Op,
    x: Any,
    arguments: Arguments,
    out: Any = None,
    convert: Any = None,
    copy: Any = None,
    check_indices: bool = True,
    keywords: Any = None,
) -> Any:
    if keywords:  # Unpacking none would slow a tiny call by a tenth.
        return apply(op, x, arguments, **({} if copy is None else {"copy": copy}), **keywords)
    if convert is not None and not isinstance(convert, Convert):
        convert = Convert(convert)
    options = (out, convert, copy, check_indices)
    if isinstance(x, StandIn):
        return x._trace.apply(op, x, arguments, options)
    if type(x) is ndarray or not is_compiling():
        result = call(op, x, arguments, options, False)
        if result is not NotImplemented:
            return result
    return _in_library(op, list(x) if isinstance(x, (list, tuple)) else x, arguments, options)


def _in_library(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    for array in items(x):
        if isinstance(array, StandIn):
            return array._trace.apply(op, x, arguments, options)
        if is_a(array, "torch.fx", "Proxy"):  # It has no rank, so the call is one node.
            return array.tracer.create_proxy(
                "call_function", apply, (op, x, arguments, *options), {}
            )
    if type(op) is str and isinstance(options[0], (list, tuple)):
        refuse_out(op, options[0])
    data = x[:1] if op in WITH_OPERANDS else items(x)
    libraries = [library_of(array) or _refuse(op, x, array) for array in data] or [_numpy]
    if type(x) is list:
        check_alike(op, libraries, data)
        x = [adopted(libraries[0], array) for array in x]
    return libraries[0].apply(op, x, arguments, options)


def _refuse(op: Op, x: Any, stranger: Any) -> Any:
    raise TypeError(
        f"{op}: an input must be an array, or offer DLPack, the buffer protocol or __array__, "
        f"but it is a {'list with a ' if type(x) is list else ''}{type(stranger).__name__}"
    )
