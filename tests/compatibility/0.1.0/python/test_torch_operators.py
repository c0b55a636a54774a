"""torch.ops.restride, which exported and scripted models name."""

import pytest
import torch
from known_answers import BY_TWO, CRD, DCR, DCR_BACK, DEEP, SAME, TURNED, WIDE, iota

import restride.torch

DEPTH = "int[] block, str layout, str order"
REORDER = "int[] block, int axis, str source, str target"
BATCH = "int[] block, int[]? margins"
PATTERN = "str pattern, str[] names, SymInt[] sizes"
SLICE = "int axis, SymInt? start, SymInt? stop, SymInt step"
CONVERT = "ScalarType? dtype, float[] scale, float[] bias, int? scale_axis"

# The operator's own parameters, the input's shape, the arguments, and the result on 0, 1, 2, ...
MOVES = {
    "depth_to_space": (DEPTH, DEEP, ([2], "NCHW", "DCR"), WIDE, DCR),
    "space_to_depth": (DEPTH, WIDE, ([2, 2], "NCHW", "DCR"), DEEP, DCR_BACK),
    "pixel_shuffle": ("int factor", DEEP, (2,), WIDE, CRD),
    "pixel_unshuffle": ("int factor", WIDE, (2,), DEEP, CRD),
    "channel_shuffle": ("SymInt groups, int axis", (8,), (2, 0), (8,), BY_TWO),
    "reorder_channels": (REORDER, (8,), ([2, 2], 0, "CRD", "DCR"), (8,), BY_TWO),
    "space_to_batch": (f"{BATCH}, Scalar value", (1, 3), ([2], [1, 0], -1), (2, 2), [-1, 1, 0, 2]),
    "batch_to_space": (BATCH, (2, 2), ([2], [1, 0]), (1, 3), [2, 1, 3]),
    "copy": ("", (6,), (), (6,), SAME),
    "rearrange": (PATTERN, (6,), ("(a b) -> b a", ["a"], [2]), (3, 2), TURNED),
}
VIEWS = {
    "expand_dims_view": ("int[] axes", (6,), ([0, -1],), (1, 6, 1), SAME),
    "squeeze_view": ("int[]? axes", (1, 6, 1), (None,), (6,), SAME),
    "permute_view": ("int[] axes", (2, 3), ([1, 0],), (3, 2), TURNED),
    "flip_view": ("int[]? axes", (2, 2), ([1],), (2, 2), [1, 0, 3, 2]),
    "slice_view": (SLICE, (6,), (0, 1, None, 2), (3,), [1, 3, 5]),
    "reshape_view": ("SymInt[] shape", (6,), ([2, -1],), (2, 3), SAME),
    "flatten_view": ("int start, int end", (1, 2, 3), (1, -1), (1, 6), SAME),
    "rearrange_view": (PATTERN, (6,), ("(a b) -> a b", ["a"], [2]), (2, 3), SAME),
}
SPARSE = {
    "sparse_reshape": ("int[] new_shape", ([9, -1],), [[1, 2], [8, 1]]),
    "sparse_rearrange": (PATTERN, ("a b (c d) -> (d a) (b c)", ["d"], [2]), [[0, 3], [3, 7]]),
}


def find(name, *parameters, result="Tensor"):
    """The operator, if it still takes every call that the released schema took."""
    operator = getattr(torch.ops.restride, name).default
    listed = ", ".join(filter(None, (f"{result} x", *parameters)))
    released = torch._C.parse_schema(f"restride::{name}({listed}) -> {result}")
    assert operator._schema.is_backward_compatible_with(released)
    return operator


def check(operator, input_shape, arguments, shape, values, scale=1):
    x = torch.from_numpy(iota(*input_shape)).requires_grad_()
    y = operator(x, *arguments)
    assert y.shape == shape
    assert y.flatten().tolist() == [-1 if value == -1 else value * scale for value in values]
    y.backward(torch.tensor(values).reshape(shape) + 1.0)
    gradient = [(i + 1) * scale if i in values else 0 for i in range(x.numel())]
    assert x.grad.flatten().tolist() == gradient

    names = [parameter.name for parameter in operator._schema.arguments]
    by_name = dict(zip(names, (x.detach(), *arguments), strict=False))
    assert torch.equal(operator(**by_name), y)
    fake = operator(x.detach().to("meta"), *arguments)
    assert (fake.shape, fake.dtype) == (y.shape, y.dtype)
    return x, y


@pytest.mark.parametrize("name", MOVES)
def test_moves(name):
    parameters, input_shape, arguments, shape, values = MOVES[name]
    operator = find(name, parameters, CONVERT)
    x, y = check(operator, input_shape, (*arguments, None, [], [], None), shape, values)
    assert y.data_ptr() != x.data_ptr()
    converting = (*arguments, torch.float16, [2.0], [], None)
    _, y = check(operator, input_shape, converting, shape, values, scale=2)
    assert y.dtype == torch.float16


def test_scale_and_bias_along_an_axis():
    y = torch.ops.restride.copy(torch.ones(2, 2), torch.float32, [2.0, 3.0], [0.5], 1)
    assert y.tolist() == [[2.5, 3.5], [2.5, 3.5]]


@pytest.mark.parametrize("name", VIEWS)
def test_views(name):
    parameters, input_shape, arguments, shape, values = VIEWS[name]
    operator = find(name, parameters, "bool may_copy", result="Tensor(a)")
    x, y = check(operator, input_shape, (*arguments, True), shape, values)
    shared = y.untyped_storage().data_ptr() == x.untyped_storage().data_ptr()
    assert shared == (name != "flip_view")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("reshape_view", ([6],)),
        ("flatten_view", (0, 1)),
        ("rearrange_view", ("a b -> (a b)", [], [])),
    ],
)
def test_may_copy(name, arguments):
    operator, x = getattr(torch.ops.restride, name), torch.from_numpy(iota(2, 3)).T
    assert operator(x, *arguments, True).tolist() == TURNED
    with pytest.raises(restride.Error):
        operator(x, *arguments, False)


@pytest.mark.parametrize("name", SPARSE)
def test_sparse(name):
    parameters, arguments, moved = SPARSE[name]
    operator = find(name, "int[] shape", parameters, "bool check_indices")
    indices = torch.tensor([[0, 1, 0], [1, 2, 3]])
    assert operator(indices, [2, 3, 6], *arguments, True).tolist() == moved
    assert operator(indices.to("meta"), [2, 3, 6], *arguments, False).shape == (2, 2)
