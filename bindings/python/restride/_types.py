"""Names for the types that several modules annotate with."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar

Array = TypeVar("Array")
Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Margins: TypeAlias = Sequence[Sequence[SupportsIndex]]
DType: TypeAlias = tuple[str, int]  # As the core takes it: a name, and a size in bytes.
Shape: TypeAlias = tuple[int, ...]
# An op's arguments between the input and the options, in the order that src/ops.cpp reads them.
Arguments: TypeAlias = tuple[Any, ...]
