"""Whole jobs as a Python program does them. Each call allocates its result."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from ways import Ways, threads

ENTRIES = 4_000_000


@dataclass
class Job:
    """`ways` yields a contestant's calls, if it has any. Each must give `expected`."""

    ways: Callable[[str], Ways]
    expected: Any  # An array, or a list of them.
    read_bytes: int | None = None  # If they are not as many as are written.

    @property
    def moved_bytes(self) -> int:
        """The mean of those that are read and written."""
        parts = self.expected if isinstance(self.expected, list) else [self.expected]
        written = sum(part.nbytes for part in parts)
        return (written + (self.read_bytes or written)) // 2


def pixel_shuffle() -> Job:
    x = np.random.default_rng(0).random((1, 12, 1080, 1920), np.float32).astype(np.float16)

    def ways(who: str) -> Ways:
        if who in ("restride", "PyTorch"):
            import torch

            torch.set_num_threads(threads())
            library = importlib.import_module("torch" if who == "PyTorch" else who)
            yield partial(library.pixel_shuffle, torch.tensor(x), 2)

    return Job(ways, x.reshape(3, 2, 2, 1080, 1920).transpose(0, 3, 1, 4, 2))


def frame_to_planes() -> Job:
    bgr = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    scale = np.float32(1 / 255)
    planes = bgr[..., ::-1].transpose(2, 0, 1)

    def ways(who: str) -> Ways:
        if who == "restride":
            import restride as rs

            convert = rs.Convert("float32", scale=float(scale))
            yield lambda: rs.rearrange(bgr[..., ::-1], "h w c -> c h w", convert=convert)
        elif who == "NumPy":
            yield lambda: np.multiply(planes, scale, order="C")
            yield lambda: np.ascontiguousarray(planes) * scale
        elif who == "OpenCV":
            import cv2

            cv2.setNumThreads(threads())
            yield partial(cv2.dnn.blobFromImage, bgr, float(scale), swapRB=True)

    return Job(ways, planes * scale)


def sparse_reshape(shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Job:
    indices = np.random.default_rng(0).integers(0, shape, (ENTRIES, len(shape)))
    columns = tuple(np.ascontiguousarray(indices.T))

    def with_numpy() -> Any:
        return np.unravel_index(np.ravel_multi_index(columns, shape), new_shape)

    def ways(who: str) -> Ways:
        if who == "restride":
            import restride as rs

            yield lambda: rs.sparse_reshape(indices, shape, new_shape)[0]
        elif who == "NumPy":
            yield with_numpy
        elif who == "SciPy":
            from scipy.sparse import coo_array

            array = coo_array((np.ones(ENTRIES, np.float32), columns), shape)
            yield lambda: array.reshape(new_shape).coords
        elif who == "TensorFlow":
            import tensorflow as tf

            held = tf.constant(indices)
            op = partial(tf.raw_ops.SparseReshape, input_shape=shape, new_shape=new_shape)
            yield lambda: op(input_indices=held)[0]

    return Job(ways, np.stack(with_numpy(), axis=1))


JOBS: dict[str, Callable[[], Job]] = {
    "float16 `pixel_shuffle` to a 4K frame": pixel_shuffle,
    "1080p BGR uint8 to scaled RGB float32 planes": frame_to_planes,
    "`sparse_reshape`, merging 3 axes to 2": partial(
        sparse_reshape, (900, 70_000, 5_000), (63_000_000, 5_000)
    ),
    "`sparse_reshape`, splitting 2 axes to 4": partial(
        sparse_reshape, (3_000_000, 70_000), (1_500, 2_000, 700, 100)
    ),
    "`sparse_reshape`, 3 axes to 3 others": partial(
        sparse_reshape, (6_000, 35_000, 1_100), (7_700, 2_500, 12_000)
    ),
}
