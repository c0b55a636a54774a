"""One run of a fused function: its ops become the steps of a chain, which the core then plans."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _numpy
from ._calls import NumpyStandIn, TorchStandIn
from ._core import Chain, Error, call, promise
from ._dispatch import apply
from ._libraries import adopted, check_alike, is_a, library_of
from ._stand_ins import StandIn, refuse
from ._types import WITH_OPERANDS, Arguments, Options

CONTAINERS = (tuple, list, dict)
_STAND_INS = frozenset((NumpyStandIn, TorchStandIn))
_PLAIN = (int, float, str, bytes, np.generic, type, StandIn)
_kinds: dict[type, Any] = {}  # Finding that an argument is no array takes microseconds.


def _kind_of(value: Any) -> Any:
    """Its library, if it is an array, and the class of its stand-in."""
    library = None if isinstance(value, (*_PLAIN, *CONTAINERS)) else library_of(value)
    kind: type[StandIn] = TorchStandIn if is_a(value, "torch", "Tensor") else NumpyStandIn
    if isinstance(value, np.matrix) or hasattr(type(value), "iloc"):
        kind = StandIn  # Its indices and methods do not mean what an array's do.
    return _kinds.setdefault(type(value), (library, kind))


class Trace:
    """This runs at every call, so it spares calls of functions: each costs a tenth of an op."""

    __slots__ = ("_is_unwatched", "arrays", "chain", "last_read", "may_read", "outer")

    def __init__(self, may_read: bool) -> None:
        self.chain, self.may_read, self._is_unwatched = Chain(), may_read, False
        self.arrays: list[Any] = []
        self.last_read: Any = None
        # An argument of another trace: a stand-in, or a tensor or proxy of PyTorch's tracers.
        self.outer: Any = None

    def close(self) -> None:
        """Stand-ins may be kept, and refer to the trace."""
        self.arrays, self.last_read = [], None

    def follow(self, function: Any, arguments: Any, keywords: Any) -> Any:
        """What the function returns for stand-ins, or NotImplemented within an outer trace."""
        given = [self.stand_in(argument) for argument in arguments]
        named = keywords and self.stand_in(keywords)
        if self.outer is not None:
            return NotImplemented
        if not self.arrays:
            raise Error("fuse: no argument is an array")
        try:
            return function(*given, **named)
        except AttributeError as error:  # A __getattr__ would slow the reading of every attribute.
            if isinstance(error.obj, StandIn) and not isinstance(error, Error):
                refuse(f".{error.name}")
            raise

    def stand_in(self, value: Any) -> Any:
        """For an array, which becomes the next input, and for those in a container."""
        library, kind = _kinds.get(type(value)) or _kind_of(value)
        if library is None:
            return self._in_place_of(value)
        array = _numpy.as_array(value) if library is _numpy else value
        if kind is TorchStandIn and not self._is_unwatched:
            if not library.nobody_watches():
                self.outer = value
                return value
            self._is_unwatched = True
        dtype, shape = library.describe(array)
        self.arrays.append(array)
        x = kind()
        x._trace, x._node, x._source = self, self.chain.add_input(dtype, shape), (library, dtype)
        return x

    def _in_place_of(self, value: Any) -> Any:
        if isinstance(value, CONTAINERS):
            old = value.values() if isinstance(value, dict) else value
            new = [self.stand_in(item) for item in old]
            return value if all(map(operator.is_, old, new)) else refilled(value, new)
        if isinstance(value, StandIn) or is_a(value, "torch.fx", "Proxy"):
            self.outer = value
        return value

    def apply(self, op: str, x: Any, arguments: Arguments, options: Options) -> Any:
        if options[0] is not None:
            raise Error(f"{op}: inside fuse an op takes no out; give it to the fused call")
        if options[2] is not None:
            promise(op, x, options)
        if type(x) is list:
            xs = self._all_stand_ins(op, x)
            x, nodes = xs[0], self._nodes_of(op, xs)
        else:
            nodes = x._node if self.arrays else self._nodes_of(op, [x])
        result = self.chain.add_op(op, nodes, arguments, options, x)
        kind = TorchStandIn if type(x) is TorchStandIn else NumpyStandIn
        if type(result) is int:
            y = kind()
            y._trace, y._node, y._source = self, result, x._source
            return y
        for i, node in enumerate(result):
            y = result[i] = kind()
            y._trace, y._node, y._source = self, node, x._source
        return result

    def _all_stand_ins(self, op: str, xs: list[Any]) -> list[StandIn]:
        """Other arrays are copied, since the function may go on to change them."""
        if op in WITH_OPERANDS:
            if not isinstance(xs[0], StandIn):  # It may be far larger than what is read of it.
                raise Error(f"{op}: inside fuse, the array to read must come from an argument")
            xs = [x if isinstance(x, StandIn) else adopted(xs[0]._source[0], x) for x in xs]
        return [x if isinstance(x, StandIn) else self.stand_in(apply("copy", x, ())) for x in xs]

    def _nodes_of(self, op: str, xs: Sequence[StandIn]) -> list[int]:
        """Only indices and scales may be of another library."""
        library = xs[0]._source[0]
        nodes = [x._node for x in xs if x._trace is self and x._source[0] is library]
        if len(nodes) == len(xs) and self.arrays:
            return nodes
        if any(x._trace is not self for x in xs) or not self.arrays:
            raise Error(f"{op}: a stand-in was kept from another run of a fused function")
        if op not in WITH_OPERANDS:
            check_alike(op, [x._source[0] for x in xs], xs)
        return [x._node for x in xs]

    def leaves(self, result: Any) -> Sequence[StandIn]:
        """The arrays in a function's result. A plain list or tuple of them stays itself."""
        if isinstance(result, StandIn):
            return [result]
        if type(result) in (list, tuple) and _STAND_INS.issuperset(map(type, result)):
            return result
        if isinstance(result, CONTAINERS):
            items = result.values() if isinstance(result, dict) else result
            return [x for item in items for x in self.leaves(item)]
        if isinstance(x := self.stand_in(result), StandIn):
            return [x]
        raise Error(f"fuse: the function must return arrays, but one is a {type(x).__name__}")

    def set_results(self, results: Sequence[StandIn]) -> Any:
        """Returns their library."""
        if not results:
            raise Error("fuse: the function returned no array")
        self.chain.set_results(self._nodes_of("the results of fuse", results))
        return results[0]._source[0]

    def read(self, x: StandIn) -> Any:
        if not self.may_read:
            refuse("being read for a plan", "leave out np.ascontiguousarray and np.asarray")
        self.last_read = run_chain(self.chain, self.set_results([x]), self.arrays, None)[0]
        return self.last_read


def refilled(container: Any, items: list[Any]) -> Any:
    if type(container) is list:
        return items
    if isinstance(container, dict):
        return dict(zip(container, items, strict=True))
    return getattr(container, "_make", type(container))(items)


def run_chain(chain: Chain, library: Any, arrays: list[Any], outs: list[Any] | None) -> list[Any]:
    options = (outs, None, None, True)
    results = call(chain, arrays, (), options, False)
    if results is NotImplemented:
        return library.apply(chain, [adopted(library, x) for x in arrays], (), options)
    return results
