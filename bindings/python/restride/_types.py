"""The kinds of value that a call hands from module to module."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar

from ._core import Chain

Array = TypeVar("Array")
Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Margins: TypeAlias = Sequence[Sequence[SupportsIndex]]
Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = tuple[str, int, Any]  # The core's name, the size in bytes, the library's dtype.
Op: TypeAlias = str | Chain  # A name in the op table, or the steps of a fused function.
Arguments: TypeAlias = tuple[Any, ...]  # Those between the input and the options.
# out (of any library), convert, copy and check_indices. A named tuple would slow tiny calls.
Options: TypeAlias = tuple[Any, Any, Any, bool]


def items(x: Any) -> Sequence[Any]:
    """The arrays in an op's input, which is one array or a list of them."""
    return x if type(x) is list else (x,)


def each(function: Callable[[Any], Any], x: Any) -> Any:
    return [function(array) for array in x] if type(x) is list else function(x)
