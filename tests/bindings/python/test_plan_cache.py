"""A plan that is kept serves only the call that it was made for, and few are kept if large."""

import os
import zlib
from pathlib import Path

import numpy as np
from support import noise, run_python

import restride as rs

x = noise((4, 8, 4, 4), "uint8")
wide = noise((1, 70000), "uint8")


def converted(*arguments, **keywords):
    return lambda: rs.copy(x, convert=rs.Convert(*arguments, **keywords))


def padded(*arguments):
    return lambda: rs.space_to_batch(x, *arguments)


def into(out):
    return lambda: rs.copy(x, out=out).copy()


# The calls of each row differ in that alone.
NEIGHBOURS = {
    "op": [lambda: rs.pixel_shuffle(x, 2), lambda: rs.pixel_unshuffle(x, 2)],
    "kind of dtype": [
        lambda: rs.copy(x, convert=rs.Convert("float32")),
        lambda: rs.copy(x.view("int8"), convert=rs.Convert("float32")),
    ],
    "shape": [lambda: rs.copy(x), lambda: rs.copy(x[:3])],
    "strides": [lambda: rs.copy(x), lambda: rs.copy(x.swapaxes(2, 3)), lambda: rs.copy(x[::-1])],
    "text": [lambda o=o: rs.depth_to_space(x, 2, "NCHW", o) for o in ("DCR", "CRD")],
    "number": [lambda g=g: rs.channel_shuffle(x, g) for g in (2, 4)],
    "long number": [lambda n=n: rs.batch_to_space(wide, [1], [(n, 0)]) for n in (1, 65537, 65538)],
    "number of NumPy": [lambda g=g: rs.channel_shuffle(x, np.int8(g)) for g in (2, 4)],
    "margins": [padded([2], m) for m in (None, [(2, 0)], [(0, 2)])],
    "value": [padded([2], [(1, 1)], value) for value in (0, 1, 2.0, 3.0)],
    "axis name": [
        lambda s=s: rs.rearrange(x, "n (a b) h w -> n b h w a", **s) for s in ({"a": 2}, {"b": 2})
    ],
    "end of a long text": [
        lambda end=end: rs.rearrange(x, f"n c h w -> {' ' * 2000} c n {end}")
        for end in ("h w", "w h")
    ],
    "out": [into(out) for out in (np.empty_like(x), np.empty_like(x, order="F"))],
    "dtype of convert": [converted(name) for name in ("int16", "float16", "float32")],
    "scale and bias": [converted("float32", *pair) for pair in ((2,), (3,), (None, 2), (None, 3))],
    "axis of convert": [converted("float32", [1, 2, 3, 4], axis=axis) for axis in (0, 2, -1)],
}


def test_a_call_does_not_get_its_neighbours_plan():
    code = "import test_plan_cache as t; print(t.digests())"
    environment = os.environ | {"RESTRIDE_PLAN_CACHE_MB": "0"}
    alone = run_python(code, env=environment, cwd=Path(__file__).parent).strip()
    assert str(digests()) == str(digests()) == alone


def digests():
    results = {name: [call() for call in calls] for name, calls in NEIGHBOURS.items()}
    return {name: [(y.shape, zlib.crc32(y.tobytes())) for y in ys] for name, ys in results.items()}


def test_a_copy_is_not_reused_where_a_view_is_wanted():
    for copy in (True, None, True, False):
        assert np.shares_memory(rs.flatten(x, copy=copy), x) == (not copy)


def test_large_plans_do_not_pile_up():
    code = """
import numpy as np, psutil, restride as rs
x = np.zeros((2,) + (7,) * 6, np.uint8)
before = psutil.Process().memory_info().rss
for value in range(150):
    assert rs.space_to_batch(x, [3] * 6, [(1, 1)] * 6, value).max() == value
print((psutil.Process().memory_info().rss - before) >> 20)
"""
    assert int(run_python(code)) < 40  # MiB. All of them together take over 100.
