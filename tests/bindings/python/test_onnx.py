"""ONNX's own node cases, from the installed package."""

import importlib
import math
import re
import warnings

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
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


def split(x, sizes=None, axis=0, num_outputs=None):
    if sizes is None:
        size = -(-x.shape[axis] // num_outputs)
        sizes = [size] * (num_outputs - 1) + [-1]
    return rs.split(x, sizes, axis)


def linear(op, x, scale, zero_point, dtype, axis=1, block_size=0):
    """ONNX gives one number, one for each index of an axis, or one for each block along it."""
    block = [1 if block_size else size for size in x.shape]
    if scale.size > 1:
        block[axis] = block_size or 1
    counts = [-(-size // length) for size, length in zip(x.shape, block, strict=True)]
    zero_point = 0 if zero_point is None else zero_point.reshape(counts)
    return op(x, scale.reshape(counts), dtype, block, zero_point)


def quantize(x, scale, zero_point=None, output_dtype=TensorProto.UINT8, **blocks):
    dtype = (
        helper.tensor_dtype_to_np_dtype(output_dtype) if zero_point is None else zero_point.dtype
    )
    return linear(rs.quantize, x, scale, zero_point, dtype, **blocks)


def dequantize(x, scale, zero_point=None, **blocks):
    return linear(rs.dequantize, x, scale, zero_point, scale.dtype, **blocks)


ADAPTERS = {
    "Split": split,
    "Gather": lambda x, indices, axis=0: rs.take(x, indices, axis),
    "QuantizeLinear": quantize,
    "DequantizeLinear": dequantize,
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
# restride moves no element that is smaller than a byte.
CASES = [c for c in node_cases._NodeTestCases if not re.search(r"int[24]$|float4", c.name)]


def test_every_case_was_found():
    assert len(CASES) == 98


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case):
    (node,) = case.model.graph.node
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    ((inputs, outputs),) = case.data_sets
    if node.op_type == "Split":
        attributes["num_outputs"] = len(outputs)
    results = ADAPTERS[node.op_type](*map(as_array, inputs), **attributes)
    for y, expected in zip(results if type(results) is list else [results], outputs, strict=True):
        assert_same(y, as_array(expected))


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
