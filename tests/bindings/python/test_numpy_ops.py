"""Every dense op against NumPy and einops, bit for bit."""

import einops
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import NUMBERS, arrays, assert_same, depth_cases, noise, patterns, reshapes, shapes

import restride as rs

any_array = shapes().flatmap(arrays)
with_axes = shapes(min_rank=1).flatmap(arrays)


def axis_of(x):
    return st.integers(-x.ndim, x.ndim - 1)


def assert_view(actual, expected):
    assert_same(actual, expected)
    assert actual.size == 0 or actual.ctypes.data == expected.ctypes.data


@given(patterns(), st.data())
def test_rearrange(case, data):
    shape, pattern, sizes = case
    x = data.draw(arrays(shape))
    expected = np.asarray(einops.rearrange(x, pattern, **sizes))
    y = rs.rearrange(x, pattern, **sizes)
    assert_same(y, expected)
    assert y.flags.c_contiguous
    is_view = np.shares_memory(expected, x) and expected.flags.c_contiguous
    assert np.shares_memory(y, x) == is_view
    assert not np.shares_memory(rs.rearrange(x, pattern, copy=True, **sizes), x)


@given(depth_cases(), st.data())
def test_depth_to_space_and_back(case, data):
    shape, arguments, pattern, sizes = case
    x = data.draw(arrays(shape))
    expected = einops.rearrange(x, pattern, **sizes)
    y = rs.depth_to_space(x, *arguments)
    assert_same(y, expected)
    assert not np.shares_memory(y, x)
    out = data.draw(arrays(shape, [x.dtype]))
    assert rs.space_to_depth(y, *arguments, out=out) is out
    assert_same(out, x)


@given(any_array, st.data())
def test_reshape_is_a_view_whenever_numpys_is(x, data):
    shape = data.draw(reshapes(x.shape))
    y, expected = rs.reshape(x, shape), x.reshape(shape)
    assert_same(y, expected)
    assert np.shares_memory(y, x) == np.shares_memory(expected, x)


@given(any_array, st.data())
def test_expand_dims_and_squeeze(x, data):
    count = data.draw(st.integers(0, 2))
    axes = data.draw(st.permutations(range(-x.ndim - count, 0)))[:count]
    y = rs.expand_dims(x, axes)
    assert_view(y, np.expand_dims(x, axes))
    assert_view(rs.squeeze(y, axes), x)
    assert_view(rs.squeeze(y), x.squeeze())


@given(with_axes, st.data())
def test_permute_flip_and_slice(x, data):
    order, axis = data.draw(st.permutations(range(x.ndim))), data.draw(axis_of(x))
    cut = data.draw(st.slices(8))
    assert_view(rs.permute(x, order), x.transpose(order))
    assert_view(rs.flip(x), np.flip(x))
    assert_view(rs.flip(x, axis), np.flip(x, axis))
    expected = x[(slice(None),) * (axis % x.ndim) + (cut,)]
    assert_view(rs.slice(x, axis, cut.start, cut.stop, cut.step or 1), expected)
    assert_same(rs.copy(x), x)


@given(st.integers(1, 3), st.integers(1, 3), st.integers(0, 2), st.data())
def test_space_to_batch_and_back(p, q, before, data):
    x = data.draw(arrays((2, 5, 4, 3), NUMBERS))
    paddings = [(before, -(5 + before) % p), (-4 % q, 0)]
    padded = np.pad(x, [(0, 0), *paddings, (0, 0)], constant_values=1)
    y = rs.space_to_batch(x, (p, q), paddings, 1)
    assert_same(y, einops.rearrange(padded, "b (h p) (w q) c -> (p q b) h w c", p=p, q=q))
    assert_same(rs.batch_to_space(y, (p, q), paddings), x)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint64", 2**64 - 1),
        ("float32", -0.0),
        ("float32", np.float16(1.5)),
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16(1.5)),
        (ml_dtypes.float8_e4m3fn, 1.5),
        (ml_dtypes.float8_e5m2, -3),
        (">i2", 258),
        ("complex64", 1 + 2j),
        ("S3", b"ab"),
        ("M8[s]", np.datetime64("NaT", "s")),
    ],
)
def test_padding_values(dtype, value):
    y = rs.space_to_batch(noise((1, 1), dtype), [1], [(1, 0)], value)
    assert_same(y[0, :1], np.array([value], dtype))


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_convert_reads_every_float8_as_ml_dtypes_does(dtype):
    x = np.arange(256, dtype="uint8").view(dtype)
    np.testing.assert_array_equal(
        rs.copy(x, convert=rs.Convert(float)), x.astype(float), strict=True
    )


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "float64"])
def test_convert_rounds_to_float32_as_numpy_does(dtype):
    numbers = np.random.default_rng(2).integers(-(2**63), 2**63, (50, 64)) >> np.arange(64)
    x = numbers.astype(dtype)
    assert_same(rs.copy(x, convert=rs.Convert("float32")), x.astype("float32"))


def test_channel_ops():
    x = noise((2, 12, 3), "float32")
    assert_same(rs.channel_shuffle(x, 3), einops.rearrange(x, "b (g c) w -> b (c g) w", g=3))
    reordered = rs.reorder_channels(x, [4], 1, "CRD", "DCR")
    assert_same(rs.depth_to_space(reordered, 4, "NCW"), rs.depth_to_space(x, 4, "NCW", "CRD"))


@given(
    st.sampled_from(["uint8", "int16", "float16", "float32", ml_dtypes.bfloat16]),
    st.sampled_from(["int8", "uint16", "float16", "float32", ml_dtypes.bfloat16]),
    st.lists(st.floats(-4, 4), min_size=6, max_size=6),
)
def test_convert_equals_numpy(source, target, numbers):
    x = np.random.default_rng(1).uniform(0, 250, (5, 7, 3)).astype(source)[..., ::-1]
    scale, bias = np.array(numbers[:3]), np.array(numbers[3:])
    exact = x.astype("float32") * scale.astype("float32") + bias.astype("float32")
    if np.issubdtype(target, np.integer):
        exact = np.rint(exact).clip(np.iinfo(target).min, np.iinfo(target).max)
    y = rs.rearrange(x, "h w c -> c h w", convert=rs.Convert(target, scale, bias, axis=-1))
    assert_same(y, exact.astype(target).transpose(2, 0, 1))
