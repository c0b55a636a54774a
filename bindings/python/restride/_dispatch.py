"""Hands each call to the module that knows the input's library."""

from typing import Any

from numpy import ndarray

from . import _dlpack, _numpy, _stand_ins
from ._convert import Convert
from ._copies import spans
from ._core import Error, call_numpy, prepare
from ._libraries import is_a, library_of
from ._types import Arguments, Op, each, items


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
    if type(x) is ndarray and (out is None or (type(out) is ndarray and not spans)):
        return call_numpy(op, x, arguments, out, convert, copy)
    if isinstance(x, (list, tuple)):
        x = list(x)
        library = common_library(op, x)
    else:
        library = library_of(x) or find_library(x)
    if library is None:
        call = (op, x, arguments, out, convert, copy)
        return _fx_tracer(op, x).create_proxy("call_function", apply, call, {})
    # Only a library whose sparse tensors may lie on a GPU has a check to skip.
    if not check_indices and out is None and hasattr(library, "apply_unchecked"):
        return library.apply_unchecked(op, x, arguments, out, convert, copy)
    if out is None or library_of(out) is library or not (hasattr(library, "borrow") and items(x)):
        return library.apply(op, x, arguments, out, convert, copy)
    return _fill_foreign(library, op, x, arguments, out, convert, copy)


def find_library(x: object) -> Any:
    """Like `library_of`, but also for what is no array in memory, or only converts to one."""
    if type(x) is _stand_ins.StandIn:
        return _stand_ins
    if is_a(x, "dask.array", "Array"):
        from . import _dask

        return _dask
    if is_a(x, "torch.fx", "Proxy"):
        return None
    return library_of(x) or (_numpy if _numpy.can_convert(x) else None)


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


def _fill_foreign(
    library: Any, op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any
) -> Any:
    """Run a call whose `out` belongs to another library than its input."""
    if hasattr(library, "refuse_gradients"):
        library.refuse_gradients(op, items(x))
    sources = each(library.borrow, x)
    target = getattr(library_of(out), "borrow_out", _numpy.borrow_out)(op, out)
    call = prepare(op, sources, arguments, target, convert, copy)
    call.run(sources, target)
    return out if call.dense_shape is None else (out, call.dense_shape)
