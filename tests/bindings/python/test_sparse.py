import math

import einops
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import assert_same, patterns, reshapes, shapes
from torch_cases import assert_equal

import restride as rs


@st.composite
def entries(draw, shape):
    """rank x N indices in any order and with duplicates, and their values."""
    places = draw(st.lists(st.integers(0, math.prod(shape) - 1), max_size=12))
    indices = np.array(np.unravel_index(np.array(places, int), shape))
    return indices, np.arange(1.0, len(places) + 1)


def torch_coo(indices, values, shape):
    return torch.sparse_coo_tensor(indices, values, shape, check_invariants=True)


@given(shapes(min_rank=1, min_side=1), st.data())
def test_reshape(shape, data):
    (indices, values), new_shape = data.draw(entries(shape)), data.draw(reshapes(shape))
    x = sparse.coo_array((values, tuple(indices)), shape=shape)
    y, expected = rs.reshape(x, new_shape), x.reshape(new_shape)
    assert (type(y), y.shape) == (sparse.coo_array, expected.shape)
    assert np.array_equal(y.coords, expected.coords)
    assert_same(y.data, expected.data)
    moved, filled_in = rs.sparse_reshape(indices.T, shape, new_shape)
    assert filled_in == expected.shape
    assert np.array_equal(moved.T, expected.coords)
    for tensor in (torch_coo(indices, values, shape), torch_coo(indices, values, shape).coalesce()):
        result = rs.reshape(tensor, new_shape)
        assert result.is_coalesced() or not tensor.is_coalesced()
        assert_same(result.to_dense().numpy(), expected.toarray())


@given(patterns(min_factors=1), st.data())
def test_rearrange(case, data):
    shape, pattern, sizes = case
    indices, values = data.draw(entries(shape))
    x = sparse.coo_array((values, tuple(indices)), shape=shape)
    expected = einops.rearrange(x.toarray(), pattern, **sizes)
    assert_same(rs.rearrange(x, pattern, **sizes).toarray(), expected)
    y = rs.rearrange(torch_coo(indices, values, shape).coalesce(), pattern, **sizes)
    assert_same(y.to_dense().numpy(), expected)
    assert y.coalesce().indices().T.tolist() == np.argwhere(expected).tolist()


def test_indices_widen_and_the_dense_size_may_pass_64_bits():
    moved, shape = rs.sparse_reshape(np.full((1, 2), 69999, np.int32), (70000, 70000), (-1, 1))
    assert (moved.dtype, moved.tolist(), shape) == (np.int64, [[70000**2 - 1, 0]], (70000**2, 1))
    side = 2**30
    moved, shape = rs.sparse_reshape(torch.full((1, 4), side - 1), [side] * 4, (side**2, -1))
    assert (moved.tolist(), shape) == ([[side**2 - 1] * 2], (side**2, side**2))


def test_values_are_shared_unless_copied():
    x = sparse.coo_array(np.eye(4))
    assert np.shares_memory(rs.reshape(x, -1).data, x.data)
    assert not np.shares_memory(rs.reshape(x, -1, copy=True).data, x.data)
    assert type(rs.reshape(sparse.coo_matrix(x), (2, 8))) is sparse.coo_matrix


def test_gradients_reach_the_values():
    values = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    x = torch_coo(torch.tensor([[1, 0, 1], [2, 1, 2]]), values, (2, 3))
    (rs.rearrange(x, "a b -> (b a)").to_dense() * torch.arange(6)).sum().backward()
    assert_equal(values.grad, torch.tensor([5.0, 2.0, 5.0]))


REFUSED = {
    "entry 1": lambda: rs.sparse_reshape(np.array([[0], [6]]), [6], (2, 3)),
    "hybrid": lambda: rs.reshape(torch.eye(2).to_sparse(1), -1),
    "tocoo": lambda: rs.reshape(sparse.eye_array(2).tocsr(), -1),
    "coo_matrix cannot": lambda: rs.reshape(sparse.coo_matrix(np.eye(2)), -1),
    "flip does not take sparse": lambda: rs.flip(torch.eye(2).to_sparse()),
    "neither out": lambda: rs.reshape(torch.eye(2).to_sparse(), -1, out=torch.zeros(4)),
    "copy is False": lambda: rs.reshape(sparse.coo_array(np.eye(2)), -1, copy=False),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(rs.Error, match=message):
        REFUSED[message]()


@pytest.mark.parametrize("library", [np, torch])
def test_int32_indices_into_an_int64_out(library):
    indices = library.asarray([[0, 1, 0], [1, 2, 3]], dtype=library.int32)
    out = library.zeros((2, 2), dtype=library.int64)
    assert rs.sparse_reshape(indices, (2, 3, 6), (9, -1), out=out)[0] is out
    assert out.tolist() == [[1, 2], [8, 1]]
