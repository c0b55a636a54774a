"""JAX, Dask, SciPy, and a library that offers nothing but DLPack."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from known_answers import ALL, DEPTH, EXPANSIONS, PATTERNS, each, iota
from scipy import sparse

import restride as rs


@each(ALL)
def test_jax(case):
    y = case(jnp.asarray(case.input()))
    assert isinstance(y, jax.Array)
    case.check(y)


def test_jax_with_convert_and_indices():
    y = rs.copy(jnp.arange(3, dtype="uint8"), convert=rs.Convert(jnp.bfloat16, 2))
    assert (y.dtype, y.tolist()) == (jnp.bfloat16, [0, 2, 4])
    moved, shape = rs.sparse_reshape(jnp.array([[1, 2, 3]]), (2, 3, 6), (9, -1))
    assert isinstance(moved, jax.Array)
    assert (moved.tolist(), shape) == ([[8, 1]], (9, 4))


def test_a_jax_array_is_never_written():
    out = jnp.zeros(3)
    with pytest.raises(rs.Error):
        rs.copy(jnp.ones(3), out=out)
    assert out.tolist() == [0, 0, 0]


class Producer:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@each(ALL)
@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_dlpack(producer, case):
    y = case(producer(case.input()))
    assert type(y) is np.ndarray
    case.check(y)


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_dlpack_memory_is_shared(producer):
    x, out = producer(iota(2, 2)), producer(iota(2, 2))
    assert np.shares_memory(rs.flip(x), x.array)
    assert rs.rearrange(x, "a b -> b a", out=out) is out
    assert out.array.tolist() == [[0, 2], [1, 3]]


@each([*DEPTH, *PATTERNS, *EXPANSIONS])
def test_dask(case):
    y = case(da.from_array(case.input(), chunks=2))
    assert isinstance(y, da.Array)
    assert (y.shape, y.dtype) == (case.shape, np.float32)
    case.check(y.compute())


def test_dask_is_lazy_and_keeps_its_chunks():
    def fail(chunk):
        raise AssertionError("a chunk was computed")

    x = da.zeros((12, 10, 9), chunks=(12, 5, 3)).map_blocks(fail, meta=iota(0, 0, 0))
    assert rs.depth_to_space(x, 2, "CHW").chunksize == (3, 10, 6)


def test_dask_with_convert():
    x = da.from_array(iota(2, 2, dtype="u1"), chunks=1)
    y = rs.rearrange(x, "a b -> b a", convert=rs.Convert("float32", [2, 3], 0.5, -1), copy=True)
    assert y.dtype == np.float32
    assert y.compute().tolist() == [[0.5, 4.5], [3.5, 9.5]]


def test_dask_expands_unknown_sizes():
    x = da.arange(4, chunks=2)
    assert rs.expand_dims(x[x > 0], 0).compute().tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_scipy(kind):
    x = kind(([5.0, 6.0, 7.0], ([1, 0, 1], [4, 1, 4])), shape=(2, 6))
    y = rs.rearrange(x, "a (b c) -> c (a b)", c=3)
    assert (type(y), y.shape) == (kind, (3, 4))
    assert (y.row.tolist(), y.col.tolist(), y.data.tolist()) == ([1, 1, 1], [3, 0, 3], [5, 6, 7])
    assert np.shares_memory(y.data, x.data)

    y = rs.reshape(x, (4, -1), copy=True)
    assert (y.shape, y.row.tolist(), y.col.tolist()) == ((4, 3), [3, 0, 3], [1, 1, 1])
    assert not np.shares_memory(y.data, x.data)
    with pytest.raises(rs.Error):
        rs.reshape(x, (5, 2))


def test_scipy_of_other_ranks():
    y = rs.reshape(sparse.coo_array(iota(2, 6)), (2, 3, 2))
    assert y.toarray().tolist() == iota(2, 3, 2).tolist()
