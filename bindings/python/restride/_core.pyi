from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Literal

from ._hosts import Host
from ._types import Arguments, Op, Options, Shape

version: str
ops: tuple[str, ...]
convert_results: tuple[str, ...]

class Error(ValueError):
    """Bad input, or a device's failure. The message says what is wrong."""

class OutOfMemory(Error, MemoryError): ...

def call(op: Op, x: Any, arguments: Arguments, options: Options, is_checked: bool, /) -> Any:
    """Run a call on NumPy's arrays, on tensors or on Buffers, or else return NotImplemented.

    A chain gives a list, and a sparse op its indices and the dense shape. With `is_checked`, the
    caller has seen to PyTorch's tracers and gradients, and `out` may be a tensor.
    """

class Buffer:
    """An array's memory. A Buffer that is made from an address does not keep it alive."""

    dtype: str
    itemsize: int
    shape: Shape
    strides: Shape  # In bytes, as the next is.
    offset: int  # Of a view, from the first element of its base.
    span: range  # The addresses from its lowest byte to its highest.
    owner: Any  # What `allocate` gave for a fresh result.
    is_copy: bool  # Whether its capsule said that the producer made a copy.
    is_view: bool

    def __init__(
        self,
        address: int,
        dtype: Any,
        shape: Sequence[int],
        strides: Sequence[int],
        device: str,
        stream: int,
        allocate: Callable[[int], tuple[object, int]],
        /,
    ) -> None:
        """`allocate` gives an owner and an address for so many bytes, in the stream's order."""

    @staticmethod
    def from_capsule(capsule: object, /) -> Buffer: ...
    def to_producer(self, device_id: int, /) -> Any:
        """An object with `__dlpack__`, for a result of Buffers from capsules."""

class Chain:
    """Steps. The numbers are those of its nodes."""

    @staticmethod
    def symbolic(hint: Callable[[Any], Any], /) -> Chain: ...
    @staticmethod
    def sparse() -> Chain: ...
    def add_input(self, dtype: Any, shape: Sequence[int], /) -> int: ...
    def add_op(self, op: Op, x: Any, arguments: Arguments, options: Options, like: Any, /) -> Any:
        """`x` and the result are each a node or a list of them. `like` has the input's dtype."""

    def dtype(self, node: int, /) -> str: ...
    def shape(self, node: int, /) -> Shape: ...
    def set_results(self, nodes: int | list[int], /) -> None: ...
    def interpret(self, host: Host, inputs: Sequence[Any], copies: bool, /) -> list[Any]: ...
    def explain(self) -> str: ...

def plan_ahead(chain: Chain, xs: list[Any], outs: list[Any] | None, tunes: bool, /) -> Chain:
    """The chain with a plan of its own, which serves arrays that lie as these do."""

class Regrouping:
    """Reshapes and permutations of a sparse tensor's indices, as one pass."""

    new_rank: int

    def of_columns(self, columns: tuple[Any, ...], count: int, is_wide: bool, /) -> Any:
        """From an array for each axis to a matrix, of int64 or int32, with a row for each."""

    def into(self, indices: Any, out: Any, check_indices: bool, /) -> None: ...

class Selection:
    axis: int

    def kept(self, column: Any, /) -> Any:
        """The numbers of the entries that a slice keeps, given their indices on its axis."""

def plan_sparse_move(
    op: str, chain: Chain, /
) -> tuple[list[tuple[int, list[Regrouping | Selection | tuple[int, ...]]]], Shape, int, bool]:
    """The fields of a SparseMove, with those of an IndexShift as a tuple."""

def promise(op: Op, x: Any, options: Options, /) -> Literal["view", "contiguous", "copy"]:
    """What the result must be. With the first two, it is a view whenever it can be."""

def with_subnormals(function: Callable[[], Any], /) -> Any:
    """Call it with the processor's default arithmetic, on a thread that flushes to zero."""

def use_torch(memory: ModuleType, /) -> None: ...
def has_device(name: str, /) -> bool: ...
def dtype_name(dtype: Any, /) -> str: ...
def num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
