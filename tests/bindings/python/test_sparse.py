import math

import einops
import numpy as np
import pytest
import sparse as pydata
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


def scipy_coo(dense):
    x = sparse.coo_array(dense)
    x.sum_duplicates()
    return x


# How to make a canonical tensor, and how to get a result's dense array, indices and flag.
LIBRARIES = {
    "scipy": (scipy_coo, lambda y: (y.toarray(), y.coords, y.has_canonical_format)),
    "pydata": (pydata.COO.from_numpy, lambda y: (y.todense(), y.coords, True)),
    "torch": (
        lambda dense: torch.from_numpy(dense).to_sparse(),
        lambda y: (y.to_dense().numpy(), y._indices().numpy(), y.is_coalesced()),
    ),
}
# Each with whether it keeps the entries' order, for a shape of (4, 1, 8, 6, 10).
OPS = {
    "depth_to_space": (lambda x, **k: rs.depth_to_space(x, (2, 1, 5), "NDHWC", **k), False),
    "space_to_depth": (lambda x, **k: rs.space_to_depth(x, 2, "NCDHW", "CRD", **k), False),
    "pixel_shuffle": (lambda x, **k: rs.pixel_shuffle(x, 2, **k), False),
    "pixel_unshuffle": (lambda x, **k: rs.pixel_unshuffle(x, 2, **k), False),
    "channel_shuffle": (lambda x, **k: rs.channel_shuffle(x, 2, 3, **k), False),
    "reorder_channels": (
        lambda x, **k: rs.reorder_channels(x, (2, 2), 2, "CRD", "DCR", **k),
        False,
    ),
    "space_to_batch": (lambda x, **k: rs.space_to_batch(x, (2, 3), [(1, 0), (0, 1)], **k), False),
    "batch_to_space": (lambda x, **k: rs.batch_to_space(x, (2, 2), **k), False),
    "copy": (rs.copy, True),
    "pad": (lambda x, **k: rs.pad(x, (2, 1), **k), True),
    "roll": (lambda x, **k: rs.roll(x, (-3, 47), (0, 4), **k), False),
    "roll flat": (lambda x, **k: rs.roll(x, 77, **k), False),
    "roll round": (lambda x, **k: rs.roll(x, 8, 2, **k), True),
    "concatenate": (lambda x, **k: rs.concatenate([x, x, x], 2, **k), False),
    "stack": (lambda x, **k: rs.stack([x, x], **k), True),
    "rearrange": (lambda x, **k: rs.rearrange(x, "a b c d e -> b a (c d e)", **k), True),
    "rearrange list": (lambda x, **k: rs.rearrange([x, x], "n a ... -> (a n) ...", **k), False),
    "reshape": (lambda x, **k: rs.reshape(x, (15, -1), **k), True),
    "flatten": (lambda x, **k: rs.flatten(x, 1, 3, **k), True),
    "expand_dims": (lambda x, **k: rs.expand_dims(x, (0, 3), **k), True),
    "squeeze": (rs.squeeze, True),
    "permute": (lambda x, **k: rs.permute(x, (4, 0, 1, 3, 2), **k), False),
    "flip": (lambda x, **k: rs.flip(x, (0, -1), **k), False),
    "slice": (lambda x, **_: rs.slice(x, 0, 1, 3), True),
    "slice by steps": (lambda x, **_: rs.slice(x, -1, 1, None, 3), True),
    "slice backwards": (lambda x, **_: rs.slice(x, 2, -2, 0, -2), False),
    "slice of nothing": (lambda x, **_: rs.slice(x, 3, 2, 2), True),
    "crops": (lambda x, **k: rs.batch_to_space(x, (2, 2), [(1, 0), (3, 2)], **k), False),
    "split": (lambda x, **_: rs.split(x, [3, -1], 2)[1], True),
    "unstack": (lambda x, **_: rs.unstack(x, 3)[4], True),
    "flip a unit": (lambda x, **k: rs.flip(x, 1, **k), True),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", OPS)
def test_an_op_agrees_with_the_dense_one(name, library):
    (op, keeps_order), (make, take_apart) = OPS[name], LIBRARIES[library]
    dense = np.random.default_rng(0).integers(-999, 999, (4, 1, 8, 6, 10)).clip(0)
    x, expected = make(dense), op(dense)
    for options in ({}, {"check_indices": False}):
        result, indices, is_canonical = take_apart(op(x, **options))
        assert_same(result, expected)
        assert is_canonical == (keeps_order or library == "pydata")
        assert is_canonical == np.array_equal(indices, np.nonzero(expected))
    assert_same(take_apart(x)[0], dense)


def test_entries_that_were_not_canonical_do_not_become_so():
    indices, values = np.array([[1, 0], [0, 0]]), np.ones(2)
    assert not rs.flatten(sparse.coo_array((values, tuple(indices)))).has_canonical_format
    assert not rs.flatten(torch_coo(indices, values, (2, 1))).is_coalesced()


@pytest.mark.filterwarnings("ignore:Sparse CS")
def test_other_formats_come_back_as_coo():
    dense = np.arange(6.0).reshape(2, 3)
    for kind in (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.lil_array):
        y = rs.reshape(kind(dense), (3, 2))
        assert type(y) is type(kind(dense).tocoo())
        assert_same(y.tocsr().toarray(), dense.reshape(3, 2))
    for x in (torch.tensor(dense).to_sparse_csr(), torch.tensor(dense).to_sparse_csc()):
        assert_same(rs.flatten(x).coalesce().to_dense().numpy(), dense.ravel())
    y = rs.flip(pydata.GCXS.from_numpy(dense, fill_value=5.0))
    assert (type(y), y.fill_value) == (pydata.COO, 5)
    assert_same(y.todense(), np.flip(dense))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_coordinates_of_any_strides_are_read_and_checked(dtype):
    table = np.random.default_rng(0).integers(0, 90, (70_000, 3)).astype(dtype)
    x = sparse.coo_array((90, 90, 90))
    x.data, x.coords = np.ones(len(table)), (table[:, 0], table[::-1, 1], table[:, 2].copy())
    y = rs.rearrange(x, "i j k -> j (k i)")
    assert_same(y.coords[0], x.coords[1].copy())
    assert_same(y.coords[1], x.coords[2] * 90 + x.coords[0])
    assert y.coords[1].flags.c_contiguous
    table[50_000, 0] = 90
    with pytest.raises(rs.Error, match=r"entry 50000, \[90, .*index 90 on axis 0 of size 90"):
        rs.permute(x, (2, 1, 0))


def test_objects_widen_their_indices_and_may_pass_64_bits():
    side = 2**30
    last = np.int32([side - 1])
    x = sparse.coo_array(([1.0], (last,) * 4), shape=(side,) * 4)
    y = rs.flip(rs.reshape(rs.permute(x, (3, 2, 1, 0)), (side**2, -1)), 0)
    assert (y.shape, [c.tolist() for c in y.coords]) == ((side**2,) * 2, [[0], [side**2 - 1]])
    y = rs.pad(x, {0: (2 * side, 0)})
    assert (y.coords[0].tolist(), y.coords[1].dtype) == ([3 * side - 1], np.int64)


def test_a_slice_does_not_hide_a_bad_index():
    x = sparse.coo_array((4, 4))
    x.data, x.coords = np.ones(2), (np.array([0, 9]), np.array([0, 0]))
    with pytest.raises(rs.Error, match="index 9 on axis 0 of size 4"):
        rs.slice(x, 0, 0, 2)


def test_scipys_tuple_of_coordinates():
    x = sparse.coo_array(np.arange(12).reshape(2, 6))
    for (coords, shape), expected in [
        (rs.sparse_rearrange(x.coords, x.shape, "a (b c) -> c (a b)", c=3), x.reshape(4, 3).T),
        (rs.sparse_reshape(x.coords, x.shape, -1), x.reshape(12)),
    ]:
        assert type(coords) is tuple
        assert_same(sparse.coo_array((x.data, coords), shape).toarray(), expected.toarray())


def test_indices_widen_and_the_dense_size_may_pass_64_bits():
    moved, shape = rs.sparse_reshape(np.full((1, 2), 69999, np.int32), (70000, 70000), (-1, 1))
    assert (moved.dtype, moved.tolist(), shape) == (np.int64, [[70000**2 - 1, 0]], (70000**2, 1))
    side = 2**30
    moved, shape = rs.sparse_reshape(torch.full((1, 4), side - 1), [side] * 4, (side**2, -1))
    assert (moved.tolist(), shape) == ([[side**2 - 1] * 2], (side**2, side**2))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", OPS)
def test_a_result_has_values_of_its_own(name, library):
    make, take_apart = LIBRARIES[library]
    dense = np.arange(1920).reshape(4, 1, 8, 6, 10)
    x = make(dense)
    y = OPS[name][0](x)
    (y._values() if library == "torch" else y.data)[:] = -1
    assert_same(take_apart(x)[0], dense)


def test_the_input_stays_right_when_scipy_sorts_the_result():
    x = sparse.coo_array(np.arange(1.0, 7))
    y = rs.flip(x)
    assert (y + y).toarray().tolist() == [12, 10, 8, 6, 4, 2]
    assert x.toarray().tolist() == [1, 2, 3, 4, 5, 6]
    assert not np.shares_memory(y.coords[0], x.coords[0])


def test_values_may_be_objects():
    x = pydata.COO([[0, 2]], np.array([2**70, 3], object), (4,), fill_value=0)
    assert rs.flip(x).todense().tolist() == [0, 3, 0, 2**70]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_result_stays_right_when_scipy_sorts_the_input(kind):
    x = kind(([1.0, 2.0, 3.0], [1, 0, 1], [0, 2, 3]), shape=(2, 2))
    y = rs.permute(x, (1, 0))
    x.sort_indices()
    assert_same(y.toarray(), np.ascontiguousarray(x.toarray().T))


def test_gradients_reach_the_values():
    values = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    x = torch_coo(torch.tensor([[1, 0, 1], [2, 1, 2]]), values, (2, 3))
    (rs.rearrange(x, "a b -> (b a)").to_dense() * torch.arange(6)).sum().backward()
    assert_equal(values.grad, torch.tensor([5.0, 2.0, 5.0]))
    x = torch_coo(x._indices(), values, (2, 3))
    assert torch.autograd.grad(rs.slice(x, 0, 1).to_dense().sum(), values)[0].tolist() == [1, 0, 1]


REFUSED = {
    "entry 1": lambda: rs.sparse_reshape(np.array([[0], [6]]), [6], (2, 3)),
    "hybrid": lambda: rs.reshape(torch.eye(2).to_sparse(1), -1),
    "quantize does not take": lambda: rs.quantize(torch.eye(2).to_sparse(), 1, "int8"),
    r"must be int64 \[2\]": lambda: rs.sparse_reshape((np.arange(2), np.arange(3)), (3, 3), -1),
    "it repeats elements": lambda: rs.pad(torch.eye(2).to_sparse(), 1, "edge"),
    "only with zeros": lambda: rs.pad(sparse.eye_array(2), 1, value=1),
    "fill value, 7": lambda: rs.pad(pydata.full((2,), 7), 1),
    "fill values 7 and 8": lambda: rs.stack([pydata.full((2,), 7), pydata.full((2,), 8)]),
    "dense and sparse": lambda: rs.stack([torch.eye(2), torch.eye(2).to_sparse()]),
    "coo_matrix cannot": lambda: rs.reshape(sparse.coo_matrix(np.eye(2)), -1),
    "does not take sparse": lambda: rs.sparse_reshape(sparse.eye_array(2), (2, 2), (4,)),
    "neither out": lambda: rs.reshape(torch.eye(2).to_sparse(), -1, out=torch.zeros(4)),
    "cannot fill an out": lambda: rs.copy(torch.eye(2).to_sparse(), out=np.eye(2)),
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
