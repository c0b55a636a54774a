import os

import dask.array as da
import distributed
import einops
import numpy as np
import pytest
from chains import DRAWERS, numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, depth_cases, noise, patterns, shapes

import restride as rs


@st.composite
def chunked(draw, x):
    """The array in uneven chunks, some of them empty."""
    cuts = [sorted(draw(st.lists(st.integers(0, size), max_size=2))) for size in x.shape]
    chunks = [tuple(np.diff([0, *at, n]).tolist()) for at, n in zip(cuts, x.shape, strict=True)]
    return da.from_array(x, tuple(chunks))


def assert_computes(lazy, expected):
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_same(np.asarray(lazy.compute(scheduler="sync")), np.asarray(expected))


@given(patterns(), st.data())
def test_rearrange(case, data):
    shape, pattern, sizes = case
    x = noise(shape, "int16")
    y = rs.rearrange(data.draw(chunked(x)), pattern, **sizes)
    assert_computes(y, einops.rearrange(x, pattern, **sizes))


@given(depth_cases(), st.data())
def test_depth_to_space_and_back(case, data):
    shape, arguments, pattern, sizes = case
    x = noise(shape, "float32")
    expected = einops.rearrange(x, pattern, **sizes)
    assert_computes(rs.depth_to_space(data.draw(chunked(x)), *arguments), expected)
    assert_computes(rs.space_to_depth(data.draw(chunked(expected)), *arguments), x)


@given(shapes(), st.sampled_from([0, -1, (0, -1), ()]), st.data())
def test_expand_dims(shape, axis, data):
    x = noise(shape, "uint8")
    assert_computes(rs.expand_dims(data.draw(chunked(x)), axis), np.expand_dims(x, axis))


@pytest.mark.parametrize(
    "convert", [rs.Convert("float16", 2), rs.Convert("float32", [1, 2, 3], 0.5, axis=-1)]
)
@pytest.mark.parametrize("height", [0, 4])
def test_convert(convert, height):
    x = noise((height, 6, 3), "uint8")
    y = rs.space_to_depth(da.from_array(x, 2), 2, "HWC", convert=convert)
    assert_computes(y, rs.space_to_depth(x, 2, "HWC", convert=convert))


def test_only_the_axes_that_need_it_are_rechunked():
    x = da.zeros((4, 12, 100, 90), chunks=(1, 12, 30, 45))
    y = rs.depth_to_space(x, 2, "NCHW")
    assert y.chunks == ((1,) * 4, (3,), (60, 60, 60, 20), (90, 90))
    assert not any("rechunk" in layer for layer in y.dask.layers)
    batches, _, rows, columns = rs.space_to_depth(x, 2, "NCHW").chunks
    assert (batches, rows, sum(columns)) == ((1,) * 4, (15, 15, 15, 5), 45)


def test_nothing_is_computed_before_it_is_asked_for():
    def fail(chunk):
        raise ZeroDivisionError

    x = da.zeros((4, 4), chunks=2).map_blocks(fail, meta=np.zeros((0, 0)))
    y = rs.expand_dims(rs.rearrange(x, "a b -> (b a)"), 0)
    with pytest.raises(ZeroDivisionError):
        y.compute(scheduler="sync")


def test_refusals():
    x = da.arange(6, chunks=2)
    for message, call in {
        "does not divide": lambda: rs.rearrange(x, "(a b) -> a b", a=4),
        "compute_chunk_sizes": lambda: rs.rearrange(x[x > 2], "(a b) -> b a", a=3),
        "neither out": lambda: rs.rearrange(x, "a -> a", out=x),
        "flip needs the array's shape": lambda: rs.flip(x[x > 2]),
        "squeeze needs the array's shape": lambda: rs.squeeze(x[x > 2]),
        "lazy": lambda: rs.copy(x, out=np.zeros(6, int)),
    }.items():
        with pytest.raises(rs.Error, match=message):
            call()


def test_a_cluster_rearranges_four_times_its_memory():
    # Each element is its own place in the input, so that any chunk can be checked alone.
    def places(block_info):
        c, h, w = np.ogrid[tuple(slice(*r) for r in block_info[None]["array-location"])]
        return ((c * side + h) * side + w).astype(np.uint32)

    def count_right(chunk, block_info):
        c, h, w = np.ogrid[tuple(slice(*r) for r in block_info[0]["array-location"])]
        channel = (h % 2 * 2 + w % 2) * 2 + c
        right = chunk == (channel * side + h // 2) * side + w // 2
        return np.full((1, 1, 1), np.count_nonzero(right))

    limit, side = 256 << 20, 8192
    # The channels of one block lie in different chunks, so they have to meet.
    chunks = da.core.normalize_chunks((4, 512, 512), (8, side, side))
    x = da.map_blocks(places, chunks=chunks, meta=np.zeros((0, 0, 0), np.uint32))
    assert x.nbytes == 4 * 2 * limit
    y = rs.depth_to_space(x, 2, "CHW")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        right = y.map_blocks(count_right, chunks=(1, 1, 1), meta=np.zeros((0, 0, 0), int))
        assert right.sum().compute() == x.size
        assert client.run(os.getpid) == workers  # None was restarted.


@pytest.mark.parametrize("axis", [None, 0])
def test_a_lazy_result_keeps_the_convert_that_it_was_given(axis):
    convert = rs.Convert("float32", scale=2, axis=axis)
    y = rs.rearrange(da.ones((2, 2), dtype="uint8"), "a b -> (b a)", convert=convert)
    convert.scale = (5.0,)
    assert y.compute().tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize("op", DRAWERS)
@pytest.mark.parametrize("meta", [None, np.ndarray], ids=["declared", "found in the chunks"])
@settings(max_examples=4)
@given(data=st.data())
def test_a_mask_is_kept_or_refused(op, meta, data):
    x = numbers((4, 2, 6), "int16")
    call, expected = DRAWERS[op](data.draw, x)
    lazy = da.from_array(np.ma.masked_less(x, 128), 2, asarray=False, meta=meta)
    try:
        y = call(lazy).compute(scheduler="sync")
    except rs.Error as error:
        assert "mask" in str(error)  # noqa: PT017
    else:
        is_moved = expected != 1  # That is the fill.
        assert np.array_equal(np.ma.getmaskarray(y)[is_moved], expected[is_moved] < 128)


def test_a_broadcast_of_unit_axes_refuses_a_mask():
    with pytest.raises(rs.Error, match="mask"):
        rs.broadcast_to(da.from_array(np.ma.masked_all((1, 2))), (3, 2))
