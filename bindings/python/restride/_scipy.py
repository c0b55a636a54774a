"""reshape and rearrange of SciPy's COO arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from ._convert import Convert
from ._coo import index_call
from ._core import Error, call_numpy, core_dtype, dry_run
from ._types import Arguments


def apply(
    op: str, x: Any, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Any:
    index_op, arguments = index_call(op, x.shape, arguments, out, convert, copy)
    if x.format != "coo":
        raise Error(f"{op} takes the COO format, not {x.format.upper()}; call tocoo() first")
    indices = np.stack(x.coords).T
    _, dtype, shape = dry_run(index_op, core_dtype(indices.dtype), indices.shape, arguments, None)
    if not shape or (len(shape) != 2 and not isinstance(x, sparse.sparray)):
        raise Error(f"{op}: a {type(x).__name__} cannot have the shape {shape}")
    coords = np.empty((len(shape), len(indices)), dtype)  # SciPy keeps each axis in one piece.
    call_numpy(index_op, indices, arguments, coords.T, None, None)
    return type(x)((x.data.copy() if copy else x.data, tuple(coords)), shape=shape)
