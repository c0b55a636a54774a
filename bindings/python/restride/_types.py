"""The kinds of value that a call hands from module to module."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar

from ._core import Chain

Array = TypeVar("Array")
Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Margins: TypeAlias = Sequence[Sequence[SupportsIndex]]
Shape: TypeAlias = tuple[int, ...]
Op: TypeAlias = str | Chain  # A name in the op table, or a fused function's steps.
Arguments: TypeAlias = tuple[Any, ...]  # Those between the input and the options.
# out (of any library), convert, copy and check_indices. A named tuple would slow tiny calls.
Options: TypeAlias = tuple[Any, Any, Any, bool]
NO_OPTIONS: Options = (None, None, None, True)

# Their input is a list: the array, and then one for each argument that is `...`.
WITH_OPERANDS = ("take", "quantize", "dequantize")


def items(x: Any) -> Sequence[Any]:
    """The arrays in an op's input or result, which is one array or a list of them."""
    return x if type(x) is list else (x,)


def each(function: Callable[[Any], Any], x: Any) -> Any:
    """The same for the result of a sparse op, whose dense shape stays."""
    if type(x) is tuple:
        return function(x[0]), x[1]
    return [function(array) for array in x] if type(x) is list else function(x)
