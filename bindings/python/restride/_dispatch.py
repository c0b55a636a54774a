"""Hands each call to the module that knows the input's library."""

from typing import Any

from numpy import ndarray

from . import _dlpack, _numpy, _stand_ins
from ._convert import Convert
from ._core import Error, call_numpy
from ._libraries import Library, is_a, library_of
from ._types import Arguments, Op, items


def apply(
    op: Op,
    x: Any,
    arguments: Arguments,
    out: Any = None,
    convert: Any = None,
    copy: Any = None,
    check_indices: bool = True,
) -> Any:
    if convert is not None and not isinstance(convert, Convert):
        convert = Convert(convert)
    if type(x) is ndarray and (out is None or type(out) is ndarray):
        return call_numpy(op, x, arguments, out, convert, copy)
    library: Library | None
    if isinstance(x, (list, tuple)):
        x = list(x)
        library = common_library(op, x)
    else:
        library = find_library(x)
    if library is None:
        call = (op, x, arguments, out, convert, copy)
        return _fx_tracer(op, x).create_proxy("call_function", apply, call, {})
    if library is _stand_ins:
        return _stand_ins.apply(op, x, arguments, out, convert, copy)
    return library.apply(op, x, arguments, (out, convert, copy, check_indices))


def find_library(x: object) -> Any:
    """Like `library_of`, but also for a stand-in."""
    return _stand_ins if type(x) is _stand_ins.StandIn else library_of(x)


def common_library(op: Op, xs: list[Any]) -> Any:
    library = find_library(xs[0]) if xs else _numpy
    for i, x in enumerate(xs):
        if type(x) is type(xs[0]) or (other := find_library(x)) is library:
            continue
        if _stand_ins in (library, other):
            stranger = i if library is _stand_ins else 0
            raise Error(f"{op}: input {stranger} does not come from an argument of fuse")
        if library is None or other is None:
            return None
        if {library, other} == {_numpy, _dlpack} and all(hasattr(a, "__dlpack__") for a in xs):
            library = _dlpack  # An op on a bare producer gives a NumPy array, so the two do meet.
            continue
        raise Error(f"{op}: input {i} is a {type(x)}, but input 0 is a {type(xs[0])}")
    return library


def _fx_tracer(op: Op, x: Any) -> Any:
    """What is no array must be a proxy of torch.fx. That has no rank, so the call is one node."""
    stranger = next(a for a in items(x) if find_library(a) is None)
    if is_a(stranger, "torch.fx", "Proxy"):
        return stranger.tracer
    raise TypeError(
        f"{op}: an input must be an array, or offer DLPack, the buffer protocol or __array__, "
        f"but it is a {'list with a ' if type(x) is list else ''}{type(stranger).__name__}"
    )
