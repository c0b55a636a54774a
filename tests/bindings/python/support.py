"""Inputs for property tests, and what other libraries make of them."""

import math
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

ROOT = Path(__file__).resolve().parents[3]

NUMBERS = ["bool", "uint8", "int16", "float16", "int32", "float32", "int64", "complex128"]
ANY_DTYPE = [*NUMBERS, ml_dtypes.bfloat16, ">f4", "S3", "U2", "M8[s]", "longdouble", "V7"]
LAYOUTS = ["NCHW", "NHWC", "NCW", "NWC", "NCDHW", "NDHWC", "CHW", "HWC", "CW", "WC", "CDHW", "DHWC"]


def noise(shape, dtype):
    """Random bits, so that floats include NaNs with payloads."""
    dtype = np.dtype(dtype)
    top = 2 if dtype == np.bool_ else 256
    bits = np.random.default_rng(0).integers(0, top, math.prod(shape) * dtype.itemsize, np.uint8)
    return bits.view(dtype).reshape(shape)


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def shapes(min_rank=0, max_rank=4, min_side=0):
    sides = st.sampled_from([2, 3, 1, 4, 6, 2, 3, 1, 5, min_side])
    return st.lists(sides, min_size=min_rank, max_size=max_rank).map(tuple)


@st.composite
def arrays(draw, shape, dtypes=ANY_DTYPE, steps=(1, 1, 2, -1)):
    """An array of that shape, whose axes lie in any order, with gaps and backwards."""
    dtype = draw(st.sampled_from(dtypes))
    if not shape or draw(st.booleans()):
        return noise(shape, dtype)
    order = draw(st.permutations(range(len(shape))))
    step = [draw(st.sampled_from(steps)) for _ in shape]
    base = noise([shape[a] * abs(step[a]) for a in order], dtype).transpose(np.argsort(order))
    return base[tuple(slice(None, None, s) for s in step)]


@st.composite
def _side(draw, names):
    groups = []
    for name in names:
        if groups and draw(st.booleans()):
            groups[-1].append(name)
        else:
            groups.append([name])
    if draw(st.integers(0, 4)) == 0:
        groups.insert(draw(st.integers(0, len(groups))), [])
    return groups


def _spell(groups):
    return " ".join(g[0] if len(g) == 1 else f"({' '.join(g)})" for g in groups)


@st.composite
def patterns(draw, max_factors=5, min_factors=0):
    """(input shape, pattern, sizes)"""
    size = dict(zip("abcdef", draw(shapes(min_factors, max_factors, min_side=1)), strict=False))
    left = draw(_side(list(size)))
    right = draw(_side(draw(st.permutations(list(size)))))
    inferred = {draw(st.sampled_from(group)) for group in left if group}
    shape = tuple(math.prod(size[name] for name in group) for group in left)
    if draw(st.integers(0, 3)) == 0:
        shape = draw(shapes(0, 2, min_side=1)) + shape
        left.insert(0, ["..."])
        right.insert(draw(st.integers(0, len(right))), ["..."])
    sizes = {name: n for name, n in size.items() if name not in inferred}
    return shape, f"{_spell(left)} -> {_spell(right)}", sizes


@st.composite
def depth_cases(draw):
    """(input shape, arguments of depth_to_space, the same as a pattern, its sizes)"""
    layout = draw(st.sampled_from(LAYOUTS))
    order = draw(st.sampled_from(["DCR", "CRD"]))
    block = {f"b{axis}": draw(st.integers(1, 3)) for axis in layout if axis in "DHW"}
    channels = f"({' '.join(block)} C)" if order == "DCR" else f"(C {' '.join(block)})"
    left = " ".join(channels if axis == "C" else axis for axis in layout)
    right = " ".join(f"({axis} b{axis})" if axis in "DHW" else axis for axis in layout)
    volume = math.prod(block.values())
    shape = tuple(draw(st.integers(1, 3)) * (volume if axis == "C" else 1) for axis in layout)
    return shape, (tuple(block.values()), layout, order), f"{left} -> {right}", block


@st.composite
def reshapes(draw, shape):
    """Another shape with as many elements, perhaps with a -1."""
    rest, sizes = math.prod(shape), []
    for _ in range(draw(st.integers(0, 3))):
        sizes.append(draw(st.sampled_from([n for n in range(1, 13) if rest % n == 0])))
        rest //= sizes[-1]
    sizes.insert(draw(st.integers(0, len(sizes))), draw(st.sampled_from([rest, -1])))
    return tuple(sizes)


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_python(code, python=sys.executable, **options):
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
