from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

import numpy as np

from ._hosts import Host
from ._types import Arguments, DType, Op, Shape

version: str
ops: tuple[str, ...]
convert_results: tuple[str, ...]

class Error(ValueError):
    """Bad input, or a device's failure. The message says what is wrong."""

class OutOfMemory(Error, MemoryError): ...

class Buffer:
    """An array's memory. A Buffer that is made from an address does not keep it alive."""

    dtype: str
    itemsize: int
    shape: Shape
    span: range  # The addresses from its lowest byte to its highest.
    is_copy: bool  # Whether its capsule said that the producer made a copy.

    @overload
    def __init__(
        self,
        address: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        threads: int,
        start_team: int,
        /,
    ) -> None:
        """On the CPU, with strides in elements, for work on the host library's threads."""

    @overload
    def __init__(
        self,
        address: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        stride_unit: int,
        device: str,
        stream: int,
        /,
        allocate: Callable[[int], tuple[object, int]] | None = None,
    ) -> None:
        """`allocate` gives an owner and an address for each temporary, in the stream's order."""

    @staticmethod
    def from_numpy(array: np.ndarray[Any, Any], /) -> Buffer: ...
    @staticmethod
    def from_capsule(capsule: object, /) -> Buffer: ...
    def to_producer(self, like: Buffer, device_id: int, /) -> Any:
        """An object with `__dlpack__`, for a result. `like` is an input from a capsule."""

class Call:
    """A call that is ready for any Buffers of one description. `x` is one, or a list."""

    view: tuple[Shape, Shape, int] | None  # The shape, and the strides and offset in bytes.
    dense_shape: Shape | None  # For a sparse op.
    shape: Shape  # Only a call that is no view has this and the next.
    dtype: str

    def run(self, x: Any, out: Buffer | None, /) -> Buffer: ...
    def fill_fresh(self, x: Any, address: int, /) -> None: ...
    def explain(self) -> str: ...
    def gradients(self, wanted: tuple[bool, ...], /) -> list[Chain | None] | None:
        """For each input, the steps from the result's gradient to its own, if all are moves."""

class Chain:
    """Steps. The numbers are those of its nodes."""

    footprint: int

    def __init__(self, hint: Callable[[Any], Any] | None = None, /) -> None: ...
    def add_input(self, dtype: DType, shape: Sequence[int], /) -> int: ...
    def add_op(self, op: Op, x: Any, arguments: Arguments, convert: Any, dtype: Any, /) -> int: ...
    def describe(self, node: int, /) -> tuple[str, Shape]: ...
    def set_result(self, node: int, /) -> None: ...
    def interpret(self, host: Host | Any, inputs: Sequence[Any], copies: bool, /) -> Any: ...

class Regrouping:
    """Reshapes and permutations of a sparse tensor's indices, as one pass."""

    new_shape: Shape

def plan_sparse_move(
    op: Op, inputs: list[tuple[DType, Shape]], is_list: bool, arguments: Arguments, /
) -> tuple[list[tuple[int, list[Regrouping | tuple[int, bool, int, int]]]], Shape, int, bool]:
    """The fields of a SparseMove. A shift is its axis, whether it flips, its offset and period."""

def regroup_arrays(
    regrouping: Regrouping, columns: tuple[Any, ...], entry_count: int, is_wide: bool, /
) -> np.ndarray[Any, Any]:
    """From one array for each axis to a matrix, of int64 or int32, with a row for each."""

def prepare_regrouping(regrouping: Regrouping, indices: Buffer, check_indices: bool, /) -> Call: ...
def call_numpy(op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any, /) -> Any:
    """Run a call. A sparse op returns its indices and the dense shape."""

def prepare(
    op: Op, x: Any, arguments: Arguments, out: Buffer | None, convert: Any, copy: Any, /
) -> Call: ...
def promise(
    op: Op, is_list: bool, has_out: bool, converts: bool, copy: Any, /
) -> Literal["view", "contiguous", "copy"]:
    """What the result must be. With the first two, it is a view whenever it can be."""

def has_device(name: str, /) -> bool: ...
def numpy_name(dtype: np.dtype[Any], /) -> str: ...
def num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
