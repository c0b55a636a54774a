"""Where take's indices may come from, and what it refuses. test_every_op.py checks its results."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support import assert_same

import restride as rs

x = np.arange(6, dtype="float32").reshape(3, 2)
ARRAYS = {"numpy": np.array, "torch": torch.tensor, "jax": jnp.array, "dask": da.array}
DATA = {**ARRAYS, "tracked": lambda x: torch.tensor(x, requires_grad=True)}
picked = rs.fuse(lambda indices, x, fill=None: rs.take(x, indices, fill=fill))
WAYS = {"alone": lambda indices, x, fill=None: rs.take(x, indices, fill=fill), "fused": picked}


def as_numpy(y):
    return np.asarray(y.detach() if torch.is_tensor(y) else y)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("to_indices", [*ARRAYS.values(), list], ids=[*ARRAYS, "list"])
@pytest.mark.parametrize("library", DATA)
def test_indices_of_any_library(library, to_indices, way):
    data = DATA[library](x)
    y = WAYS[way](to_indices([[2, -3]]), data)
    assert type(y) is type(data)
    assert_same(as_numpy(y), x[[[2, 0]]])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("library", DATA)
@pytest.mark.parametrize("bad", [3, -4, 2**32 + 1, np.uint64(2**64 - 1)])
def test_an_index_out_of_range(bad, library, way):
    data, indices = DATA[library](x), np.array([0, bad], type(bad))
    with pytest.raises(rs.Error, match=r"number 1 of the indices, is out of range .* size 3"):
        WAYS[way](indices, data)
    assert as_numpy(WAYS[way](indices, data, 9)).tolist() == [[0, 1], [9, 9]]


@pytest.mark.parametrize("bad", [3, -4])
def test_an_index_out_of_range_in_compiled_code(bad):
    with pytest.raises(Exception, match=f"index {bad}, number 0"):
        jax.jit(picked)(np.array([bad]), x).block_until_ready()
    compiled = torch.compile(picked, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor([-1]), torch.tensor(x)).tolist() == [[4, 5]]
    with pytest.raises(IndexError):
        compiled(torch.tensor([bad]), torch.tensor(x))


def test_a_bad_index_leaves_out():
    out = np.zeros((2, 2), "float32")
    with pytest.raises(rs.Error, match="index 7"):
        rs.take(x, [1, 7], out=out)
    assert not out.any()


@pytest.mark.parametrize("library", DATA)
@pytest.mark.parametrize("indices", [[True, False], np.float32([1])], ids=str)
def test_indices_are_integers(indices, library):
    with pytest.raises(rs.Error, match="must be integers"):
        rs.take(DATA[library](x), indices)


@pytest.mark.parametrize("library", DATA)
def test_nothing_is_taken_or_there_to_take(library):
    assert rs.take(DATA[library](x), [], 1).shape == (3, 0)
    assert as_numpy(rs.take(DATA[library](x[:0]), [0], fill=4)).tolist() == [[4, 4]]


@pytest.mark.parametrize("way", WAYS)
def test_what_is_no_array_is_named(way):
    with pytest.raises(TypeError, match="is needed, not NoneType"):
        WAYS[way](None, x)


def test_operands_whose_dtype_the_other_library_lacks():
    assert rs.take(torch.arange(3), np.array([2], ">i4")).tolist() == [2]
    for data, scale in [(torch.ones(1), np.ones(1, jnp.bfloat16)), (x, torch.ones(1).bfloat16())]:
        assert np.array_equal(rs.dequantize(data, scale + scale, "float32"), 2 * data)


def test_the_gradient_adds_up():
    tracked = torch.ones(3, requires_grad=True)
    rs.take(tracked, [2, 2, 0]).sum().backward()
    by_jax = jax.jit(jax.grad(lambda a, i: rs.take(a, i).sum()))(jnp.ones(3), jnp.array([2, 2, 0]))
    assert tracked.grad.tolist() == by_jax.tolist() == [1, 0, 2]


def test_a_plan_takes_new_indices():
    plan = picked.plan(np.array([0, 0]), torch.tensor(x))
    assert plan(np.array([2, 1]), torch.tensor(x)).tolist() == [[4, 5], [2, 3]]
