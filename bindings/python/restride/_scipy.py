"""reshape and rearrange of SciPy's COO arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from ._coo import index_call
from ._core import Buffer, Error, call_numpy, prepare
from ._types import Arguments, Op


def apply(op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any) -> Any:
    index_op, arguments = index_call(op, x, arguments, out, convert, copy)
    if x.format != "coo":
        raise Error(f"{op} takes the COO format, not {x.format.upper()}; call tocoo() first")
    indices = np.stack(x.coords).T
    call = prepare(index_op, Buffer.from_numpy(indices), arguments, None, None, None)
    shape = call.dense_shape
    if not shape or (len(shape) != 2 and not isinstance(x, sparse.sparray)):
        raise Error(f"{op}: a {type(x).__name__} cannot have the shape {shape}")
    coords = np.empty(call.shape[::-1], call.dtype)  # SciPy keeps each axis in one piece.
    call_numpy(index_op, indices, arguments, coords.T, None, None)
    return type(x)((x.data.copy() if copy else x.data, tuple(coords)), shape=shape)
