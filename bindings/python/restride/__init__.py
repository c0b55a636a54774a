"""Rearranges tensors at the speed of a plain copy.

Every op takes a NumPy array, a PyTorch tensor, a CuPy array or any DLPack producer, and returns
the same kind.

>>> import numpy as np
>>> import restride as rs
>>> rs.rearrange(np.zeros((2, 32, 32, 3)), "b h w c -> b c h w").shape
(2, 3, 32, 32)
"""

from . import _core
from ._convert import Convert
from ._copying import (
    batch_to_space,
    channel_shuffle,
    copy,
    depth_to_space,
    pixel_shuffle,
    pixel_unshuffle,
    reorder_channels,
    space_to_batch,
    space_to_depth,
)
from ._core import Error
from ._reshaping import flatten, rearrange, reshape, sparse_rearrange, sparse_reshape
from ._threads import num_threads, set_num_threads
from ._views import expand_dims, flip, permute, slice, squeeze

__version__: str = _core.version

__all__ = [
    "Convert",
    "Error",
    "batch_to_space",
    "channel_shuffle",
    "copy",
    "depth_to_space",
    "expand_dims",
    "flatten",
    "flip",
    "num_threads",
    "permute",
    "pixel_shuffle",
    "pixel_unshuffle",
    "rearrange",
    "reorder_channels",
    "reshape",
    "set_num_threads",
    "slice",
    "space_to_batch",
    "space_to_depth",
    "sparse_rearrange",
    "sparse_reshape",
    "squeeze",
]
