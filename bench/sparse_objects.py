"""Ops on whole SciPy arrays of 4 million entries, from the user's object to the user's result."""

from functools import partial
from typing import Any

import numpy as np
from python_programs import race
from scipy import sparse

import restride as rs

ENTRIES = 4_000_000


def any_array(shape: tuple[int, ...], dtype: str) -> Any:
    random = np.random.default_rng(0)
    coords = tuple(random.integers(0, size, ENTRIES, dtype) for size in shape)
    x = sparse.coo_array((np.ones(ENTRIES, np.float32), coords), shape)
    x.sum_duplicates()
    return x


def races(dtype: str) -> None:
    x = any_array((12_092, 9_184, 28_818), dtype)
    rows, columns, depth = x.shape

    def unfolded_by_hand() -> Any:
        i, j, k = x.coords
        place = i.astype(np.int64, copy=False) * depth + k
        return sparse.csr_array((x.data, (j, place)), (columns, rows * depth))

    def matrix_by_hand() -> Any:
        i, j, k = x.coords
        place = j.astype(np.int64, copy=False) * depth + k
        return sparse.csr_array((x.data, (i, place)), (rows, columns * depth))

    def masked(axis: int, start: int, stop: int) -> Any:
        kept = (x.coords[axis] >= start) & (x.coords[axis] < stop)
        coords = [column[kept] for column in x.coords]
        coords[axis] -= start
        shape = [stop - start if other == axis else size for other, size in enumerate(x.shape)]
        return sparse.coo_array((x.data[kept], coords), shape)

    slices = {"a tenth of the sorted axis": (0, 3000, 4200), "half of another": (2, 100, 14_000)}
    jobs: dict[str, tuple[Any, Any, str]] = {
        **{
            f"`slice`, {name}": (partial(rs.slice, x, *cut), partial(masked, *cut), "a NumPy mask")
            for name, cut in slices.items()
        },
        "`reshape` to a matrix": (
            lambda: rs.reshape(x, (-1, depth)),
            lambda: x.reshape((-1, depth)),
            "SciPy",
        ),
        "`reshape` to 3 other axes": (
            lambda: rs.reshape(x, (depth, rows, columns)),
            lambda: x.reshape((depth, rows, columns)),
            "SciPy",
        ),
        "`i j k -> j (i k)`": (
            lambda: rs.rearrange(x, "i j k -> j (i k)"),
            lambda: x.transpose((1, 0, 2)).reshape((columns, -1)),
            "SciPy",
        ),
        "the same, to CSR": (
            lambda: rs.rearrange(x, "i j k -> j (i k)").tocsr(),
            unfolded_by_hand,
            "NumPy, by hand",
        ),
        "`i j k -> i (j k)`, to CSR": (
            lambda: rs.rearrange(x, "i j k -> i (j k)").tocsr(),
            matrix_by_hand,
            "NumPy, by hand",
        ),
    }
    for name, (ours, theirs, peer) in jobs.items():
        mine, other = ours().tocoo(), theirs().tocoo()
        assert mine.shape == other.shape
        assert np.array_equal(mine.coords, other.coords)
        race(f"{name}, {dtype}", ours, theirs, peer, rounds=11)


if __name__ == "__main__":
    print("| job and index type | restride, ms | the other, ms | the other is | times as fast |")
    print("| --- | --: | --: | --- | --: |")
    for index_type in ("int32", "int64"):
        races(index_type)
