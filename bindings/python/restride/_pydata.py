"""The arrays of pydata/sparse. Any format goes in, and COO comes out."""

import math
import sys
from typing import Any

from ._coo import Entries, in_numpy, move, refuse_dense
from ._core import Error
from ._types import Arguments, Op, Options, items

_ROUTINES = in_numpy(keeps_int64=True)

describe = borrow = borrow_out = refuse_dense


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    coos = [array.asformat("coo") for array in items(x)]
    inputs = [Entries(array.coords, array.data, array.shape, True) for array in coos]
    moved = move(_ROUTINES, op, inputs, type(x) is list, arguments, options)
    fill = coos[0].fill_value
    for array in coos[1:]:
        if array.fill_value.tobytes() != fill.tobytes():
            raise Error(f"{op}: the fill values {fill} and {array.fill_value} differ")
    if math.prod(moved.shape) > sum(math.prod(array.shape) for array in coos) and fill != 0:
        raise Error(f"{op}: the margins would hold the fill value, {fill}, in place of 0")
    # This library keeps its entries sorted, and sorts them if they are not.
    return sys.modules["sparse"].COO(
        moved.indices,
        moved.values,
        moved.shape,
        has_duplicates=False,
        sorted=moved.is_canonical,
        fill_value=fill,
    )
