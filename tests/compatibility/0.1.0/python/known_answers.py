"""A call of every dense op, with the names of its arguments and its result on 0, 1, 2, ..."""

import math
from typing import NamedTuple

import numpy as np
import pytest

import restride as rs


def iota(*shape, dtype="float32"):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


class Case(NamedTuple):
    op: str
    input_shape: tuple
    arguments: dict
    shape: tuple
    values: list

    def input(self):
        return iota(*self.input_shape)

    def __call__(self, x, **options):
        if self.op == "rearrange":
            sizes = {name: size for name, size in self.arguments.items() if name != "pattern"}
            return rs.rearrange(x, self.arguments["pattern"], **sizes, **options)
        return getattr(rs, self.op)(x, *self.arguments.values(), **options)

    def check(self, y):
        assert tuple(y.shape) == self.shape
        assert np.ravel(y.tolist()).tolist() == self.values


DEEP, WIDE = (1, 8, 1, 2), (1, 2, 2, 4)
DCR = [0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15]
DCR_BACK = [0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15]
CRD = [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15]
BY_TWO = [0, 4, 1, 5, 2, 6, 3, 7]
SAME, TURNED = [0, 1, 2, 3, 4, 5], [0, 3, 1, 4, 2, 5]
TO_DCR = {"block": (2, 2), "axis": 0, "source": "CRD", "target": "DCR"}
PADDED = {"block": [2], "paddings": [(1, 0)], "value": -1}

DEPTH = [
    Case("depth_to_space", DEEP, {"block": 2, "layout": "NCHW"}, WIDE, DCR),
    Case("depth_to_space", DEEP, {"block": (2, 2), "layout": "nchw", "order": "crd"}, WIDE, CRD),
    Case("depth_to_space", (1, 2, 2), {"block": [2, 1], "layout": "HWC"}, (2, 2, 1), [0, 2, 1, 3]),
    Case("space_to_depth", WIDE, {"block": 2, "layout": "NCHW"}, DEEP, DCR_BACK),
    Case("space_to_depth", WIDE, {"block": [2, 2], "layout": "NCHW", "order": "CRD"}, DEEP, CRD),
]
PATTERNS = [
    Case("rearrange", (2, 3), {"pattern": "a ... -> (... a) 1"}, (6, 1), TURNED),
    Case("rearrange", (6,), {"pattern": "(a b) -> b a", "a": 2}, (3, 2), TURNED),
    Case("rearrange", (1, 6), {"pattern": "() (a b) -> a b", "a": 2, "b": 3}, (2, 3), SAME),
]
COPIES = [
    *DEPTH,
    Case("pixel_shuffle", DEEP, {"factor": 2}, WIDE, CRD),
    Case("pixel_unshuffle", WIDE, {"factor": 2}, DEEP, CRD),
    Case("channel_shuffle", (1, 8), {"groups": 2}, (1, 8), BY_TWO),
    Case("channel_shuffle", (8, 1), {"groups": 2, "axis": -2}, (8, 1), BY_TWO),
    Case("reorder_channels", (8,), TO_DCR, (8,), BY_TWO),
    Case("space_to_batch", (1, 4), {"block": 2}, (2, 2), [0, 2, 1, 3]),
    Case("space_to_batch", (1, 3), PADDED, (2, 2), [-1, 1, 0, 2]),
    Case("batch_to_space", (2, 2), {"block": (2,), "crops": None}, (1, 4), [0, 2, 1, 3]),
    Case("batch_to_space", (2, 2), {"block": [2], "crops": [[1, 0]]}, (1, 3), [2, 1, 3]),
    Case("copy", (2, 3), {}, (2, 3), SAME),
]
RESHAPES = [
    *PATTERNS,
    Case("reshape", (2, 3), {"shape": (3, -1)}, (3, 2), SAME),
    Case("reshape", (2, 3), {"shape": -1}, (6,), SAME),
    Case("flatten", (1, 2, 3), {}, (6,), SAME),
    Case("flatten", (1, 2, 3, 1), {"start": 1, "end": -2}, (1, 6, 1), SAME),
]
EXPANSIONS = [
    Case("expand_dims", (2, 3), {"axis": 0}, (1, 2, 3), SAME),
    Case("expand_dims", (2, 3), {"axis": (1, -1)}, (2, 1, 3, 1), SAME),
]
VIEWS = [
    *EXPANSIONS,
    Case("squeeze", (1, 6, 1), {}, (6,), SAME),
    Case("squeeze", (1, 6, 1), {"axes": -1}, (1, 6), SAME),
    Case("squeeze", (1, 6, 1), {"axes": [0, 2]}, (6,), SAME),
    Case("permute", (2, 3), {"axes": (-1, 0)}, (3, 2), TURNED),
    Case("slice", (2, 3), {"axis": 1}, (2, 3), SAME),
    Case("slice", (6,), {"axis": 0, "start": 1, "stop": -1, "step": 2}, (2,), [1, 3]),
]
REVERSALS = [
    Case("flip", (2, 3), {}, (2, 3), [5, 4, 3, 2, 1, 0]),
    Case("flip", (2, 3), {"axes": 0}, (2, 3), [3, 4, 5, 0, 1, 2]),
    Case("flip", (2, 3), {"axes": (-1,)}, (2, 3), [2, 1, 0, 5, 4, 3]),
    Case("slice", (6,), {"axis": -1, "start": None, "stop": 0, "step": -2}, (3,), [5, 3, 1]),
]
ALL = [*COPIES, *RESHAPES, *VIEWS, *REVERSALS]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.op)
