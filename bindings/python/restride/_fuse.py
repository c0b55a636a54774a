"""Turns a function of ops into one plan."""

import enum
import functools
import itertools
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np

from . import _numpy, _stand_ins
from ._convert import Convert
from ._core import Chain, Error, prepare
from ._dispatch import apply, common_library, find_library
from ._dtypes import core_dtype
from ._hosts import functions
from ._libraries import is_a
from ._stand_ins import StandIn, Trace

_MOST_BYTES = 32 << 20
_PLAIN = (int, str, type(None), type(...), bytes, range, type, enum.Enum, np.dtype)

# The chains of recent calls, oldest first, and the bytes that each keeps with its key.
_chains: dict[tuple[Any, ...], tuple[Chain, int]] = {}
_kept_bytes = 0
_lock = threading.Lock()
_serials = itertools.count()


class Fused(Protocol):
    def __call__(self, *arguments: Any, out: Any = None, **keywords: Any) -> Any: ...
    def explain(self, *arguments: Any, out: Any = None, **keywords: Any) -> str: ...


def fuse(function: Callable[..., Any]) -> Fused:
    """Run all the ops of a function as one plan, which reads and writes memory once.

    The function is traced once for each description of its arguments: the shapes and dtypes of its
    arrays, which may lie in lists, and its plain values. Globals and closures are read then. In
    place of arrays it gets stand-ins, which have `shape`, `ndim` and `dtype`, and take every dense
    op and basic indexing. It returns one of them.

    The fused function gives the same bits, in fresh C-contiguous memory or in `out=`. Its `explain`
    takes the same arguments, and says how many passes there are and why.

    >>> @rs.fuse
    ... def frames(sound, size):
    ...     return rs.windows(rs.pad(sound[::-1], 1, "edge"), size, 2)
    >>> frames(np.arange(4), 4).tolist()
    [[3, 3, 2, 1], [2, 1, 0, 0]]
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {type(function).__name__}")
    name = f"fused {next(_serials)}"

    @functools.wraps(function)
    def fused(*arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if "torch" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            import restride.torch._dynamo as dynamo

            return dynamo.call(name, out, arguments, {**keywords, "out": out})
        call = _Call(function, arguments, keywords)
        if call.tracer is not None:
            return call.tracer.create_proxy(
                "call_function", fused, arguments, {**keywords, "out": out}
            )
        if call.library is _stand_ins:
            return apply("copy", function(*arguments, **keywords), (), out)
        if call.is_symbolic:
            return apply("copy", call.trace(Trace(apply)), (), out)
        return apply(call.chain(name), call.arrays, (), out)

    def explain(*arguments: Any, out: Any = None, **keywords: Any) -> str:
        call = _Call(function, arguments, keywords)
        if not hasattr(call.library, "borrow"):
            raise Error("explain needs arrays in memory; on others, their library's ops run")
        sources = [call.library.borrow(array) for array in call.arrays]
        target = None if out is None else getattr(find_library(out), "borrow", _numpy.borrow)(out)
        return prepare(call.chain(name), sources, (), target, None, None).explain()

    fused.explain = explain  # type: ignore[attr-defined]
    functions[name] = fused
    return cast(Fused, fused)


class _Call:
    """The arguments of a fused function, taken apart into arrays and a description."""

    def __init__(self, function: Callable[..., Any], arguments: Any, keywords: Any) -> None:
        self.function = function
        self.arrays: list[Any] = []
        self.key: list[Any] = []
        self.tracer: Any = None
        self.is_symbolic = False
        self.arguments, self.keywords = arguments, keywords
        self._add(arguments)
        if keywords:
            self._add(keywords)
        if not self.arrays and self.tracer is None:
            raise Error("fuse: no argument is an array")
        self.library = common_library("fuse", self.arrays)

    def _add(self, value: Any) -> None:
        kind, key = type(value), self.key
        if kind is np.ndarray:
            key += (kind, value.dtype, value.shape)
            self.arrays.append(value)
        elif isinstance(value, (tuple, list, dict)):
            key += (kind, len(value))
            for item in value.items() if isinstance(value, dict) else value:
                self._add(item)
        elif isinstance(value, _PLAIN) or is_a(value, "torch", "dtype"):
            key += (kind, value)
        elif isinstance(value, (float, complex, np.generic)):
            key += (kind, np.array(value).dtype, np.array(value).tobytes())  # 0.0 == -0.0
        elif kind is slice or isinstance(value, Convert):
            key.append(kind)
            self._add((value.start, value.stop, value.step) if kind is slice else vars(value))
        elif is_a(value, "torch", "SymInt") or is_a(value, "torch.fx", "Proxy"):
            self.is_symbolic, self.tracer = True, self.tracer or getattr(value, "tracer", None)
        else:
            self._add_array(value)

    def _add_array(self, value: Any) -> None:
        library = find_library(value)
        if library is not _stand_ins and not hasattr(library, "describe"):
            raise TypeError(
                f"fuse: an argument must be a dense array, a plain value, or a list of them, "
                f"but one is a {type(value).__name__}"
            )
        array = _numpy.as_array(value) if library is _numpy else value
        dtype, shape = getattr(library, "describe", _numpy.describe)(array)
        self.is_symbolic |= any(type(size) is not int for size in shape)
        self.key += (np.ndarray, dtype, shape)
        self.arrays.append(array)

    def trace(self, trace: Trace) -> Any:
        """Run the function on stand-ins, and return its result's value in the trace."""
        arrays = iter(self.arrays)

        def replace(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: replace(item) for name, item in value.items()}
            if isinstance(value, (tuple, list)):
                replaced = [replace(item) for item in value]
                return getattr(value, "_make", type(value))(replaced)
            if type(value) is not np.ndarray and not _is_array(value):
                return value
            array = next(arrays)
            dtype, shape = self.library.describe(array)
            held = array if trace.run else trace.chain.add_input(core_dtype(dtype), shape)
            return StandIn(trace, held, dtype, shape)

        try:
            result = self.function(*replace(self.arguments), **replace(self.keywords))
            if type(result) is not StandIn:
                raise Error(
                    "fuse: the function must return one array that comes from its arguments, "
                    f"but it returned a {type(result).__name__}"
                )
            return trace.value_of("fuse", result)
        finally:
            trace.is_open = False

    def chain(self, name: str) -> Chain:
        key = (name, *self.key)
        if kept := _chains.get(key):
            return kept[0]
        trace = Trace()
        trace.chain.set_result(self.trace(trace))
        _keep(key, trace.chain)
        return trace.chain


def _is_array(value: Any) -> bool:
    return not isinstance(value, (*_PLAIN, np.generic)) and find_library(value) is not None


def _keep(key: tuple[Any, ...], chain: Chain) -> None:
    global _kept_bytes
    size = chain.footprint + sum(sys.getsizeof(part) for part in key if not isinstance(part, type))
    with _lock:
        if size > _MOST_BYTES or key in _chains:
            return
        while _kept_bytes + size > _MOST_BYTES:
            _kept_bytes -= _chains.pop(next(iter(_chains)))[1]
        _chains[key] = (chain, size)
        _kept_bytes += size
