from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._convert import Convert
from ._types import Arguments, DType, Shape

version: str
convert_results: tuple[str, ...]

class Error(ValueError):
    """Bad input, or a device's failure. The message says what is wrong."""

class OutOfMemory(Error, MemoryError): ...

class Buffer:
    """Memory of a library other than NumPy. Only `from_capsule` keeps it alive."""

    def __init__(
        self,
        pointer: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        stride_unit: int,
        device: str,
        /,
    ) -> None: ...
    @staticmethod
    def from_capsule(capsule: object, is_out: bool, /) -> Buffer: ...
    def to_producer(self, device_id: int, /) -> Any:
        """An object with `__dlpack__`, for the result of an op on a capsule's Buffer."""

    @property
    def pointer(self) -> int: ...
    @property
    def span(self) -> range:
        """The addresses from its lowest byte to its highest."""

    @property
    def is_copy(self) -> bool:
        """Whether its capsule said that the producer made a copy."""

    @property
    def itemsize(self) -> int: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def strides(self) -> Shape:
        """In bytes."""

def call_numpy(
    op: str,
    x: np.ndarray[Any, Any],
    arguments: Arguments,
    out: object,
    convert: Convert | None,
    copy: bool | None,
    /,
) -> Any:
    """Run an op. A sparse op returns its indices and the dense shape."""

def call_buffer(
    op: str,
    x: Buffer,
    arguments: Arguments,
    out: Buffer | None,
    convert: Convert | None,
    copy: bool | None,
    allocate: Callable[[Shape, str], int] | None,
    stream: int,
    /,
) -> tuple[Buffer, Shape | None]:
    """Run an op. Return its result, and the dense shape if it is a sparse op.

    `allocate(shape, dtype)` returns the address of a fresh result, which it keeps alive.
    """

def dry_run(
    op: str, dtype: DType, shape: Sequence[int], arguments: Arguments, convert: Convert | None, /
) -> tuple[Shape, str, Shape]:
    """Check a call. Return its result's shape and dtype, and the dense shape."""

def axis_map(
    op: str, shape: Sequence[int], arguments: Arguments, /
) -> tuple[int, list[tuple[int, int, int, int, str]]]:
    """Return the output's rank, and the fields of each `_axis_map.Factor`."""

def can_view(shape: Sequence[int], strides: Sequence[int], new_shape: Sequence[int], /) -> bool: ...
def core_dtype(dtype: np.dtype[Any], /) -> DType: ...
def num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
