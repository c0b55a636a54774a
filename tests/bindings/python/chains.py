"""Random calls of every dense op, each with the answer of NumPy or einops, and chains of them."""

import math

import einops
import numpy as np
from hypothesis import strategies as st
from support import noise, reshapes

import restride as rs

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]
RESULTS = ["uint8", "int16", "int32", "float16", "float32"]
MAX_ELEMENTS = 2000

# An op's name, and a function of `draw` and a NumPy array. It returns restride's call, and the
# result that it must have; or None if the array does not suit the op.
DRAWERS = {}


def drawer(function):
    DRAWERS[function.__name__.rstrip("_")] = function
    return function


def axis_of(draw, x, extra=0):
    return draw(st.integers(-x.ndim - extra, x.ndim + extra - 1))


def some_axes(draw, x):
    return tuple(draw(st.permutations(range(x.ndim)))[: draw(st.integers(1, x.ndim))])


def divisor(draw, size):
    return draw(st.sampled_from([n for n in (2, 3, 1) if size % n == 0]))


def pairs(draw, count, most=3):
    margin = st.integers(0, most)
    return [(draw(margin), draw(margin)) for _ in range(count)]


def names(x):
    return [f"a{axis}" for axis in range(x.ndim)]


def arithmetic(x, dtype):
    return np.float64 if "int32" in (x.dtype.name, dtype) else np.float32


def stored(y, dtype):
    if "int" in dtype:
        y = np.nan_to_num(np.rint(y).astype(float)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(y).astype(dtype)


@drawer
@np.errstate(all="ignore")
def copy(draw, x):
    if str(x.dtype) not in RESULTS or draw(st.booleans()):
        return rs.copy, x
    dtype = draw(st.sampled_from(RESULTS))
    axis = axis_of(draw, x) if x.ndim and x.size else None
    scale = 1 / 3 if axis is None else np.linspace(-1, 1.7, x.shape[axis])
    convert, number = rs.Convert(dtype, scale, 0.3, axis), arithmetic(x, dtype)
    along = [-1 if other == (axis or 0) % x.ndim else 1 for other in range(x.ndim)]
    y = x.astype(number) * number(scale).reshape(along) + number(0.3)
    return lambda x: rs.copy(x, convert=convert), stored(y, dtype)


def per_block(draw, x, dtype):
    """Keywords of `quantize`, and the scale and the zero point of each element."""
    block = [draw(st.integers(1, 3)) for _ in x.shape]
    counts = [-(-size // length) for size, length in zip(x.shape, block, strict=True)]
    places = np.ix_(*[np.arange(n) // length for n, length in zip(x.shape, block, strict=True)])
    scale, zero = np.float32(noise(counts, "uint8") + 1.0) / 37, noise(counts, "int8") // 16
    given = {"scale": 0.3, "zero_point": draw(st.sampled_from([0, -3]))}
    each = dict(given)
    for name, array in {"scale": scale, "zero_point": zero}.items():
        if draw(st.booleans()):
            given[name], each[name] = np.asarray(array), array[places]
    number = arithmetic(x, dtype)
    return {"dtype": dtype, "block": block, **given}, *map(number, each.values())


@drawer
@np.errstate(all="ignore")
def quantize(draw, x):
    if str(x.dtype) in RESULTS and x.size and x.ndim < 4:
        given, scale, zero = per_block(draw, x, draw(st.sampled_from(RESULTS[:3])))
        y = np.rint(x.astype(scale.dtype) / scale) + zero
        return lambda x: rs.quantize(x, **given), stored(y, given["dtype"])


@drawer
@np.errstate(all="ignore")
def dequantize(draw, x):
    if str(x.dtype) in RESULTS and x.size and x.ndim < 4:
        given, scale, zero = per_block(draw, x, draw(st.sampled_from(RESULTS[3:])))
        y = (x.astype(scale.dtype) - zero) * scale
        return lambda x: rs.dequantize(x, **given), stored(y, given["dtype"])


@drawer
def take(draw, x):
    if x.ndim and x.size:
        axis, fill = axis_of(draw, x) % x.ndim, draw(st.sampled_from([None, 1]))
        size, shape = x.shape[axis], draw(st.sampled_from([(3,), (), (2, 2), (0,)]))
        index = st.integers(-size, size - 1 if fill is None else size + 1)
        indices = np.reshape([draw(index) for _ in range(math.prod(shape))], shape).astype("int16")
        ones = np.ones_like(x.take([0], axis))
        places = indices if fill is None else np.where(indices < 0, size, indices.clip(max=size))
        expected = np.asarray((np.concatenate([x, ones], axis) if fill else x).take(places, axis))
        given = indices.tolist() if draw(st.booleans()) else indices
        return lambda x: rs.take(x, given, axis, fill), expected


@drawer
def split(draw, x):
    if x.ndim:
        axis = axis_of(draw, x)
        first = draw(st.integers(0, x.shape[axis]))
        expected = np.concatenate(np.split(x, [first], axis)[::-1], axis)
        return lambda x: rs.concatenate(rs.split(x, [first, -1], axis)[::-1], axis), expected


@drawer
def unstack(draw, x):
    if x.ndim and x.size:
        axis = axis_of(draw, x)
        return lambda x: rs.stack(rs.unstack(x, axis)[::-2]), np.moveaxis(x, axis, 0)[::-2]


@drawer
def pad(draw, x):
    mode = draw(st.sampled_from(MODES)) if x.size else "constant"
    margins = pairs(draw, x.ndim, 9 if x.ndim < 3 else 1)
    value, options = (1, {"constant_values": 1}) if mode == "constant" else (0, {})
    if x.ndim:
        return lambda x: rs.pad(x, margins, mode, value), np.pad(x, margins, mode, **options)


@drawer
def pad_with_a_colour(draw, x):
    if x.ndim > 1 and x.size and x.dtype.kind in "iuf" and str(x.dtype) != "float64":
        margins, colour = [*pairs(draw, x.ndim - 1, 2), (0, 0)], np.arange(x.shape[-1]) % 5
        is_inside = np.pad(np.ones(x.shape, bool), margins)
        expected = np.where(is_inside, np.pad(x, margins), colour.astype(x.dtype))
        return lambda x: rs.pad(x, margins, value=colour.tolist()), expected


@drawer
def roll(draw, x):
    axes = [axis_of(draw, x) for _ in range(2)] if x.ndim and draw(st.booleans()) else None
    shift = [draw(st.integers(-9, 9)) for _ in axes or [0]]
    return lambda x: rs.roll(x, shift, axes), np.roll(x, shift, axes)


@drawer
def rearrange(draw, x):
    right = draw(st.permutations(["n", *names(x)]))
    pattern = f"n {' '.join(names(x))} -> ({' '.join(right[:2])}) {' '.join(right[2:])}"
    if draw(st.booleans()):
        return lambda x: rs.rearrange([x, x], pattern), einops.rearrange([x, x], pattern)
    pattern = pattern.replace("n", "")
    return lambda x: rs.rearrange(x, pattern), einops.rearrange(x, pattern)


@drawer
def repeat(draw, x):
    right = draw(st.permutations(["r", "2", *names(x)]))
    pattern = f"{' '.join(names(x))} -> ({' '.join(right[:2])}) {' '.join(right[2:])}"
    return lambda x: rs.repeat(x, pattern, r=3), einops.repeat(x, pattern, r=3)


@drawer
def reshape(draw, x):
    if x.size:
        shape = draw(reshapes(x.shape))
        return lambda x: rs.reshape(x, shape), x.reshape(shape)


@drawer
def flatten(draw, x):
    if x.ndim:
        start = axis_of(draw, x) % x.ndim
        return lambda x: rs.flatten(x, start), x.reshape(
            *x.shape[:start], math.prod(x.shape[start:])
        )


@drawer
def concatenate(draw, x):
    if x.ndim:
        axis = axis_of(draw, x)
        parts = [np.delete(x, np.s_[:1], axis), x]
        return lambda x: rs.concatenate([rs.slice(x, axis, 1), x], axis), np.concatenate(
            parts, axis
        )


@drawer
def stack(draw, x):
    axis = axis_of(draw, x, 1)
    return lambda x: rs.stack([x, rs.flip(x)], axis), np.stack([x, np.flip(x)], axis)


@drawer
def expand_dims(draw, x):
    axis = axis_of(draw, x, 1)
    return lambda x: rs.expand_dims(x, axis), np.expand_dims(x, axis)


@drawer
def squeeze(draw, x):
    return rs.squeeze, x.squeeze()


@drawer
def permute(draw, x):
    axes = draw(st.permutations(range(x.ndim)))
    return lambda x: rs.permute(x, axes), x.transpose(axes)


@drawer
def flip(draw, x):
    axes = some_axes(draw, x) if x.ndim else None
    return lambda x: rs.flip(x, axes), np.flip(x, axes)


@drawer
def slice_(draw, x):
    if x.ndim:
        axis = axis_of(draw, x) % x.ndim
        cut = draw(st.slices(x.shape[axis] + 1))
        expected = x[(slice(None),) * axis + (cut,)]
        return lambda x: rs.slice(x, axis, cut.start, cut.stop, cut.step or 1), expected


@drawer
def broadcast_to(draw, x):
    shape = (2, *(3 if size == 1 else size for size in x.shape))
    return lambda x: rs.broadcast_to(x, shape), np.broadcast_to(x, shape)


@drawer
def windows(draw, x):
    if x.ndim and x.size:
        axes = some_axes(draw, x)[:2]
        sizes, step = [draw(st.integers(1, x.shape[a])) for a in axes], draw(st.integers(1, 3))
        steps = tuple(slice(None, None, step if a in axes else 1) for a in range(x.ndim))
        expected = np.lib.stride_tricks.sliding_window_view(x, sizes, axes)[steps]
        return lambda x: rs.windows(x, sizes, step, axes), expected


@drawer
def depth_to_space(draw, x):
    if x.ndim == 3 and x.size:
        p = divisor(draw, x.shape[2])
        expected = einops.rearrange(x, "n w (p c) -> n (w p) c", p=p)
        return lambda x: rs.depth_to_space(x, p, "NWC"), expected


@drawer
def space_to_depth(draw, x):
    if x.ndim == 3 and x.size:
        p, q = (divisor(draw, size) for size in x.shape[1:])
        expected = einops.rearrange(x, "c (h p) (w q) -> (p q c) h w", p=p, q=q)
        return lambda x: rs.space_to_depth(x, (p, q), "CHW"), expected


@drawer
def pixel_shuffle(draw, x):
    if x.ndim >= 3 and x.size and x.shape[-3] % 4 == 0:
        expected = einops.rearrange(x, "... (c p q) h w -> ... c (h p) (w q)", p=2, q=2)
        return lambda x: rs.pixel_shuffle(x, 2), expected


@drawer
def pixel_unshuffle(draw, x):
    if x.ndim >= 3 and x.size:
        p = divisor(draw, math.gcd(*x.shape[-2:]))
        expected = einops.rearrange(x, "... c (h p) (w q) -> ... (c p q) h w", p=p, q=p)
        return lambda x: rs.pixel_unshuffle(x, p), expected


@drawer
def channel_shuffle(draw, x):
    if x.ndim and x.size:
        g = divisor(draw, x.shape[-1])
        expected = einops.rearrange(x, "... (g c) -> ... (c g)", g=g)
        return lambda x: rs.channel_shuffle(x, g, -1), expected


@drawer
def reorder_channels(draw, x):
    if x.ndim and x.size:
        p = divisor(draw, x.shape[0])
        expected = einops.rearrange(x, "(c p) ... -> (p c) ...", p=p)
        return lambda x: rs.reorder_channels(x, (p,), 0, "CRD", "DCR"), expected


@drawer
def space_to_batch(draw, x):
    if x.ndim >= 2 and x.size:
        margins = [(1, (-x.shape[1] - 1) % 3)]
        padded = np.pad(x, [(0, 0), *margins] + [(0, 0)] * (x.ndim - 2), constant_values=1)
        expected = einops.rearrange(padded, "b (h p) ... -> (p b) h ...", p=3)
        return lambda x: rs.space_to_batch(x, [3], margins, 1), expected


@drawer
def batch_to_space(draw, x):
    if x.ndim >= 2 and x.size:
        p = divisor(draw, x.shape[0])
        expected = einops.rearrange(x, "(p b) h ... -> b (h p) ...", p=p)[:, 1:]
        return lambda x: rs.batch_to_space(x, [p], [(1, 0)]), expected


def numbers(shape, dtype):
    """Whole numbers. Other libraries do not keep the bits of a NaN, and XLA flushes tiny floats."""
    return noise(shape, "uint8").astype(dtype)


@st.composite
def calls(draw, op, dtypes=RESULTS):
    """(an input, restride's call of that op, the result)"""
    x = numbers(
        draw(st.sampled_from([(4, 2, 6), (8, 3, 1), (4, 6, 3)])), draw(st.sampled_from(dtypes))
    )
    call, expected = DRAWERS[op](draw, x)
    return x, call, expected


@st.composite
def chains(draw, x, least_elements=0):
    """(a function of up to six ops, the result that it must have on `x`)"""
    links = []
    for _ in range(draw(st.integers(1, 6))):
        link = DRAWERS[draw(st.sampled_from(sorted(DRAWERS)))](draw, x)
        if link and least_elements <= link[1].size <= MAX_ELEMENTS and link[1].ndim <= 6:
            links.append(link[0])
            x = np.asarray(link[1])

    def chain(x):
        for link in links:
            x = link(x)
        return x

    return chain, x
