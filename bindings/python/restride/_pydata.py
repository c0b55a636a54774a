"""The arrays of pydata/sparse. Any format goes in, and COO comes out."""

import math
import sys
from typing import Any

from ._coo import Entries, in_numpy, move, refuse_dense
from ._core import Error
from ._types import Arguments, Op, Options, each, items

_ROUTINES = in_numpy(keeps_int64=True)

describe = adopt = borrow = borrow_out = refuse_dense


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    coos = each(lambda array: array.asformat("coo"), x)
    fill = items(coos)[0].fill_value
    for array in items(coos)[1:]:
        if array.fill_value.tobytes() != fill.tobytes():
            raise Error(f"{op}: the fill values {fill} and {array.fill_value} differ")

    def returned(moved: Entries) -> Any:
        if math.prod(moved.shape) > sum(math.prod(a.shape) for a in items(coos)) and fill != 0:
            raise Error(f"{op}: the margins would hold the fill value, {fill}, in place of 0")
        # This library keeps its entries sorted, and sorts them if they are not.
        order = {"has_duplicates": False, "sorted": moved.is_canonical}
        return sys.modules["sparse"].COO(*moved[:3], fill_value=fill, **order)

    inputs = each(lambda array: Entries(array.coords, array.data, array.shape, True), coos)
    return each(returned, move(_ROUTINES, op, inputs, arguments, options))
