"""ONNX's own node cases, from the installed package."""

import importlib
import math
import warnings

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test.case import node as node_cases
from support import assert_same

import restride as rs


def reshape(x, shape, allowzero=0):
    return rs.reshape(
        x, [x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(shape)]
    )


def flatten(x, axis=1):
    return rs.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def pad(x, pads, value=0, axes=None, mode=b"constant"):
    axes = range(x.ndim) if axes is None else axes
    margins = [(0, 0)] * x.ndim
    for i, axis in enumerate(axes):
        margins[axis] = (pads[i], pads[len(axes) + i])
    return rs.pad(x, margins, mode.decode(), value)


def tile(x, repeats):
    left = " ".join(f"a{axis}" for axis in range(x.ndim))
    right = " ".join(f"(r{axis} a{axis})" for axis in range(x.ndim))
    return rs.repeat(x, f"{left} -> {right}", sizes={f"r{i}": n for i, n in enumerate(repeats)})


ADAPTERS = {
    "DepthToSpace": lambda x, blocksize, mode=b"DCR": rs.depth_to_space(
        x, blocksize, "NCHW", mode.decode()
    ),
    "SpaceToDepth": lambda x, blocksize: rs.space_to_depth(x, blocksize, "NCHW"),
    "Reshape": reshape,
    "Flatten": flatten,
    "Squeeze": rs.squeeze,
    "Unsqueeze": rs.expand_dims,
    "Transpose": lambda x, perm=None: rs.copy(rs.permute(x, perm or range(x.ndim)[::-1])),
    "Pad": pad,
    "Tile": tile,
    "Expand": lambda x, shape: rs.copy(rs.broadcast_to(x, np.broadcast_shapes(x.shape, shape))),
    "Concat": lambda *xs, axis: rs.concatenate(xs, axis),
}

# Importing an operator's module registers its cases. collect_testcases() would build them all.
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    for operator in ADAPTERS:
        importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
CASES = node_cases._NodeTestCases


def test_every_case_was_found():
    assert len(CASES) == 61


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case):
    (node,) = case.model.graph.node
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    ((inputs, (expected,)),) = case.data_sets
    assert_same(ADAPTERS[node.op_type](*inputs, **attributes), expected)
