"""Turns a function of ops into one plan."""

import copy
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any

from ._core import Chain, Error, plan_ahead
from ._dispatch import apply
from ._libraries import adopted, borrow_out, is_a, is_compiling
from ._stand_ins import StandIn
from ._trace import CONTAINERS, Trace, refilled, run_chain


def fuse(function: Callable[..., Any]) -> "Fused":
    """Run all the ops of a function as one plan, which reads and writes memory once.

    At each call the function runs on stand-ins for its arrays, which may lie in lists, tuples and
    dictionaries. They take every dense op, indexing, and the calls of NumPy, PyTorch and einops
    that only move elements. It returns one of them, or a container of them.

    The fused function gives the same bits, in fresh C-contiguous memory or in `out=`.

    >>> @rs.fuse
    ... def frames(sound, size):
    ...     return rs.windows(np.pad(sound[::-1], 1, "edge"), size, 2)
    >>> frames(np.arange(4), 4).tolist()
    [[3, 3, 2, 1], [2, 1, 0, 0]]
    """
    if isinstance(function, Fused):
        return function
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {type(function).__name__}")
    with suppress(ImportError):
        import restride.einops._stand_ins  # noqa: F401
    code = function.__code__ if isinstance(function, FunctionType) else None
    fused = (_Method if code and code.co_varnames[:1] == ("self",) else Fused)(function)
    functools.update_wrapper(fused, function, updated=())
    return fused


class Fused:
    def __init__(self, function: Any) -> None:
        self.__wrapped__ = function

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if is_compiling():
            return self._in_outer_trace(None, arguments, keywords, out)
        trace = Trace(may_read=True)
        try:
            form = trace.follow(self.__wrapped__, arguments, keywords)
            if form is NotImplemented and trace.outer is not None:
                return self._in_outer_trace(trace.outer, arguments, keywords, out)
            if form is trace.last_read and form is not None and out is None:
                return form
            leaves = trace.leaves(form)
            outs = None if out is None else _outs(form, out)
            results = run_chain(trace.chain, trace.set_results(leaves), trace.arrays, outs)
            if out is not None:
                return out
            if leaves is not form:
                return _filled(form, results)
            return results if type(form) is list else tuple(results)
        finally:
            trace.close()

    def _in_outer_trace(self, outer: Any, arguments: Any, keywords: Any, out: Any) -> Any:
        if isinstance(outer, StandIn):
            if out is not None:
                raise Error("inside fuse a call takes no out; give it to the outer one")
            return self.__wrapped__(*arguments, **keywords)
        if is_a(outer, "torch.fx", "Proxy"):
            return outer.tracer.create_proxy(
                "call_function", self, arguments, keywords | {"out": out}
            )
        # PyTorch's tracers follow the function itself, so they know what its result depends on.
        import restride.torch._adapter as adapter
        import restride.torch._indexing as indexing

        with indexing.NegativeSteps():
            form = self.__wrapped__(*arguments, **keywords)
        copies = _map(lambda y: apply("copy", y, ()), form)
        if out is None:
            return copies
        results, outs = zip(*_pairs(copies, out, "out"), strict=True)
        adapter.check_fit("fuse", outs, results)
        for y, target in zip(results, outs, strict=True):
            apply("copy", y, (), target)
        return out

    def plan(
        self, /, *arguments: Any, out: Any = None, tune: bool = False, **keywords: Any
    ) -> "Plan":
        """Trace once, for calls that need not see a later change in a global or an attribute."""
        plan = Plan(self.__wrapped__, arguments, keywords, out)
        return plan.tune(*arguments, out=out, **keywords) if tune else plan

    def explain(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> str:
        """Say how many passes the call would take and why, and with which kernels."""
        return Plan(self.__wrapped__, arguments, keywords, out).explain()

    def __set_name__(self, owner: type, name: str) -> None:
        if isinstance(self.__wrapped__, FunctionType):
            self.__class__ = _Method

    def __reduce__(self) -> tuple[Any, ...]:
        function = self.__wrapped__
        with suppress(AttributeError, KeyError):
            # As a decorator, fuse has taken the name by which pickle looks for the function.
            named = operator.attrgetter(function.__qualname__)(sys.modules[function.__module__])
            if isinstance(named, Fused):
                function.__qualname__ += ".__wrapped__"
        return fuse, (function,)


class _Method(Fused):
    """Only a method has `__get__`: torch.compile 2.10 fails on an instance's attribute with one."""

    __name__: str

    def __get__(self, instance: object, owner: object = None) -> Fused:
        return self if instance is None else _Bound(self, instance)


class _Bound(Fused):
    def __init__(self, method: _Method, instance: object) -> None:
        self.__wrapped__ = functools.partial(method.__wrapped__, instance)
        self.__name__, self.__doc__ = method.__name__, method.__doc__

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.__wrapped__.args[0], self.__name__)


class Plan:
    """A fused function as it was traced once. It takes the same arguments, but for new data."""

    def __init__(self, function: Any, arguments: Any, keywords: Any, out: Any) -> None:
        trace, count = Trace(may_read=False), 0

        def noting(*given: Any, **named: Any) -> Any:
            nonlocal count
            self._given, count = _map(lambda x: x, (given, named)), len(trace.arrays)
            return function(*given, **named)

        try:
            form = trace.follow(noting, arguments, keywords)
            if trace.outer is not None:
                raise Error("fuse: to be planned, the arrays must be in memory, and not traced")
            self._library, arrays = trace.set_results(trace.leaves(form)), trace.arrays
        finally:
            trace.close()
        self._form = _map(lambda _: None, form)
        self._types, self._constants = list(map(type, arrays)), arrays[count:]
        self._chain = self._planned(trace.chain, arrays, out, tunes=False)

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        arrays, outs = self._arrays(arguments, keywords), _outs(self._form, out)
        results = run_chain(self._chain, self._library, arrays, outs)
        return _filled(self._form, results) if out is None else out

    def tune(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> "Plan":
        """Time a few schedules on these arrays, and return the fastest as a new plan.

        It runs up to 30 times, and so fills `out`, which may also follow the other arguments.
        """
        if out is None and len(arguments) == len(self._given[0]) + 1:
            arguments, out = arguments[:-1], arguments[-1]
        tuned = copy.copy(self)
        tuned._chain = self._planned(self._chain, self._arrays(arguments, keywords), out, True)
        return tuned

    def explain(self) -> str:
        return self._chain.explain()

    def _arrays(self, arguments: Any, keywords: Any) -> list[Any]:
        arrays: list[Any] = []
        for planned, given in _pairs(self._given, (arguments, keywords), "the arguments"):
            if isinstance(planned, StandIn):
                library, dtype = planned._source
                is_alike = type(given) is self._types[len(arrays)]
                arrays.append(given if is_alike else adopted(library, given))
                if (found := library.describe(arrays[-1])) != (dtype, planned.shape):
                    other = " ".join(map(str, found))
                    raise Error(f"the plan was made for {dtype} {planned.shape}, not {other}")
            elif given is not planned and (type(given) is not type(planned) or given != planned):
                raise Error(
                    f"the plan was made for the value {planned!r}, not {given!r}; "
                    "only the elements of arrays may change"
                )
        return arrays + self._constants

    def _planned(self, chain: Chain, arrays: list[Any], out: Any, tunes: bool) -> Chain:
        library, outs = self._library, _outs(self._form, out)
        sources = [library.borrow(adopted(library, x)) for x in arrays]
        return plan_ahead(chain, sources, outs and [borrow_out("fuse", x) for x in outs], tunes)


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Containers of what the function makes of their items."""
    if not isinstance(value, CONTAINERS):
        return function(value)
    items = value.values() if isinstance(value, dict) else value
    return refilled(value, [_map(function, item) for item in items])


def _pairs(form: Any, value: Any, name: str) -> Iterator[tuple[Any, Any]]:
    """What the containers hold, in the order of `form`."""
    if not isinstance(form, CONTAINERS):
        yield form, value
        return
    keys = list(form) if isinstance(form, dict) else range(len(form))
    kinds = dict if isinstance(form, dict) else (tuple, list)
    if (
        not isinstance(value, kinds)
        or len(value) != len(form)
        or (kinds is dict and {*value} != {*keys})
    ):
        raise Error(f"fuse: {name} must have a {type(form).__name__} with the places {list(keys)}")
    for key in keys:
        yield from _pairs(form[key], value[key], name)


def _outs(form: Any, out: Any) -> list[Any] | None:
    return None if out is None else [array for _, array in _pairs(form, out, "out")]


def _filled(form: Any, arrays: list[Any]) -> Any:
    if not isinstance(form, CONTAINERS):
        return arrays[0]
    return _map(functools.partial(next, iter(arrays)), form)
