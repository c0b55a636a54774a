"""A case of workloads.json, as the one transposition that the peers can all be given."""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Layout:
    """`x.reshape(sides).transpose(axes)` holds the elements of `out` in order."""

    x: Array
    out: Array
    sides: list[int]
    axes: list[int]
    op: dict[str, Any]

    @property
    def view(self) -> Array:
        return self.x.reshape(self.sides).transpose(self.axes)


def on_a_cache_line(shape: list[int], dtype: str) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def groups_of(side: str) -> list[list[str]]:
    return [(group or name).split() for group, name in re.findall(r"\((.*?)\)|(\w+)", side)]


def make_layout(case: dict[str, Any]) -> Layout:
    before, after = map(groups_of, case["pattern"].split("->"))
    sizes = dict(case["axes"])
    for names, extent in zip(before, case["shape"], strict=True):
        known = math.prod(sizes.get(name, 1) for name in names)
        sizes.update({name: extent // known for name in names if name not in sizes})
    old, new = ([n for g in side for n in g if sizes[n] > 1] for side in (before, after))

    # Axes that stay neighbours become one, which spares the peers that work.
    shifts = itertools.groupby(old, key=lambda name: new.index(name) - old.index(name))
    merged = [list(names) for _, names in shifts]
    sides = [math.prod(sizes[name] for name in names) for names in merged]
    axes = sorted(range(len(merged)), key=lambda axis: new.index(merged[axis][0]))

    x = on_a_cache_line(case["shape"], case["dtype"])
    values = np.random.default_rng(0).integers(1, 200, 100_003).astype(x.dtype)
    x[...] = np.resize(values, x.shape)
    out = on_a_cache_line([math.prod(sizes[n] for n in names) for names in after], case["dtype"])
    return Layout(x, out, sides, axes, case.get("op", {}))
