"""One run of a fused function: its ops become the steps of a chain, which the core then plans."""

from typing import Any

import numpy as np

from . import _numpy
from ._calls import NumpyStandIn, TorchStandIn
from ._core import Chain, Error, call, promise
from ._dispatch import apply
from ._libraries import adopted, check_alike, is_a, library_of
from ._stand_ins import StandIn, refuse
from ._types import WITH_OPERANDS, Arguments, Options

_PLAIN = (int, float, str, bytes, np.generic, type, StandIn)
_kinds: dict[type, Any] = {}  # Finding that an argument is no array takes microseconds.


def _kind_of(value: Any) -> Any:
    """Its library, if it is an array, and the class of its stand-in."""
    library = None if isinstance(value, _PLAIN) else library_of(value)
    kind = TorchStandIn if is_a(value, "torch", "Tensor") else NumpyStandIn
    return _kinds.setdefault(type(value), (library, kind))


class Trace:
    def __init__(self, may_read: bool) -> None:
        self.chain, self.may_read, self.last_read = Chain(), may_read, None
        self.arrays: list[Any] = []
        self.results: list[StandIn] = []
        # An argument of another trace: a stand-in, or a tensor or proxy of PyTorch's tracers.
        self.outer: Any = None
        self._is_unwatched = False

    def close(self) -> None:
        """Stand-ins may be kept, and refer to the trace."""
        self.arrays, self.results, self.last_read = [], [], None

    def stand_in(self, value: Any) -> Any:
        """For an array, which becomes the next input. Anything else stays as it is."""
        library, kind = _kinds.get(type(value)) or _kind_of(value)
        if library is None:
            if isinstance(value, StandIn) or is_a(value, "torch.fx", "Proxy"):
                self.outer = value
            return value
        array = _numpy.as_array(value) if library is _numpy else value
        dtype, shape = library.describe(array)
        if kind is TorchStandIn and not self._is_unwatched:
            if not library.nobody_watches():
                self.outer = value
                return value
            self._is_unwatched = True
        self.arrays.append(array)
        return kind(self, self.chain.add_input(dtype, shape), (library, dtype))

    def apply(self, op: str, x: Any, arguments: Arguments, options: Options) -> Any:
        if options[0] is not None:
            raise Error(f"{op}: inside fuse an op takes no out; give it to the fused call")
        if options[2] is not None:
            promise(op, x, options)
        if type(x) is list:
            xs = self._all_stand_ins(op, x)
            first, nodes = xs[0], self._nodes_of(op, xs)
        else:
            first, nodes = x, x._node if self.arrays else self._nodes_of(op, [x])
        result = self.chain.add_op(op, nodes, arguments, options, first)
        if type(result) is list:
            return [type(first)(self, part, first._source) for part in result]
        return type(first)(self, result, first._source)

    def _all_stand_ins(self, op: str, xs: list[Any]) -> list[StandIn]:
        """Other arrays are copied, since the function may go on to change them."""
        if op in WITH_OPERANDS:
            if not isinstance(xs[0], StandIn):  # It may be far larger than what is read of it.
                raise Error(f"{op}: inside fuse, the array to read must come from an argument")
            xs = [x if isinstance(x, StandIn) else adopted(xs[0]._source[0], x) for x in xs]
        xs = [x if isinstance(x, StandIn) else self.stand_in(apply("copy", x, ())) for x in xs]
        if op not in WITH_OPERANDS:
            check_alike(op, [x._source[0] for x in xs], xs)
        return xs

    def _nodes_of(self, op: str, xs: list[StandIn]) -> list[int]:
        nodes = [x._node for x in xs if x._trace is self]
        if len(nodes) < len(xs) or not self.arrays:
            raise Error(f"{op}: a stand-in was kept from another run of a fused function")
        return nodes

    def add_result(self, value: Any) -> None:
        x = value if isinstance(value, StandIn) else self.stand_in(value)
        if not isinstance(x, StandIn):
            raise Error(f"fuse: the function must return arrays, but one is a {type(x).__name__}")
        self.results.append(x)

    def set_results(self, results: list[StandIn]) -> Any:
        """Returns their library."""
        if not results:
            raise Error("fuse: the function returned no array")
        libraries = [x._source[0] for x in results]
        check_alike("the results of fuse", libraries, results)
        self.chain.set_results(self._nodes_of("fuse", results))
        return libraries[0]

    def read(self, x: StandIn) -> Any:
        if not self.may_read:
            refuse("being read for a plan", "leave out np.ascontiguousarray and np.asarray")
        self.last_read = run_chain(self.chain, self.set_results([x]), self.arrays, None)[0]
        return self.last_read


def run_chain(chain: Chain, library: Any, arrays: list[Any], outs: list[Any] | None) -> list[Any]:
    options = (outs, None, None, True)
    results = call(chain, arrays, (), options, False)
    if results is NotImplemented:
        return library.apply(chain, [adopted(library, x) for x in arrays], (), options)
    return results
