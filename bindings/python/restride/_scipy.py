"""SciPy's sparse arrays and matrices. Any format goes in, and COO comes out."""

from typing import Any

from scipy import sparse

from ._coo import Entries, in_numpy, move, refuse_dense
from ._core import Error
from ._types import Arguments, Op, Options, each, items

# As SciPy does, an array keeps the width of its indices, and a matrix takes the least.
_ARRAYS, _MATRICES = in_numpy(keeps_int64=True), in_numpy(keeps_int64=False)

describe = adopt = borrow = borrow_out = refuse_dense


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    coos = each(lambda array: array.tocoo(copy=False), x)
    kind, is_array = type(items(coos)[0]), isinstance(items(coos)[0], sparse.sparray)

    def returned(moved: Entries) -> Any:
        if not moved.shape or (len(moved.shape) != 2 and not is_array):
            raise Error(f"{op}: a {kind.__name__} cannot have the shape {moved.shape}")
        # Given the entries, the constructor would check them again, as slowly as they moved.
        result = kind(moved.shape, dtype=moved.values.dtype)
        result.coords, result.data = tuple(moved.indices), moved.values
        result.has_canonical_format = moved.is_canonical
        return result

    inputs = each(lambda a: Entries(a.coords, a.data, a.shape, a.has_canonical_format), coos)
    return each(returned, move(_ARRAYS if is_array else _MATRICES, op, inputs, arguments, options))
