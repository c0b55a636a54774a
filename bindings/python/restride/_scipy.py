"""SciPy's sparse arrays and matrices. Any format goes in, and COO comes out."""

from typing import Any

from scipy import sparse

from ._coo import Entries, in_numpy, move, refuse_dense
from ._core import Error
from ._types import Arguments, Op, Options, items

# As SciPy does, an array keeps the width of its indices, and a matrix takes the least.
_ARRAYS, _MATRICES = in_numpy(keeps_int64=True), in_numpy(keeps_int64=False)

describe = borrow = borrow_out = refuse_dense


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    coos = [array.tocoo(copy=False) for array in items(x)]
    inputs = [Entries(a.coords, a.data, a.shape, a.has_canonical_format) for a in coos]
    kind, is_array = type(coos[0]), isinstance(coos[0], sparse.sparray)
    routines = _ARRAYS if is_array else _MATRICES
    moved = move(routines, op, inputs, type(x) is list, arguments, options)
    if not moved.shape or (len(moved.shape) != 2 and not is_array):
        raise Error(f"{op}: a {kind.__name__} cannot have the shape {moved.shape}")
    # Given the entries, the constructor would check them again, which takes as long as the move.
    result = kind(moved.shape, dtype=moved.values.dtype)
    result.coords, result.data = tuple(moved.indices), moved.values
    result.has_canonical_format = moved.is_canonical
    return result
