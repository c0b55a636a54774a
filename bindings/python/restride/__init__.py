"""Rearranges tensors fast, in one pass over memory.

Every op takes an array of NumPy, PyTorch, JAX, CuPy or Dask, or any DLPack producer, and returns
the same kind. `fuse` runs a whole chain of ops in one pass.

>>> import numpy as np
>>> import restride as rs
>>> rs.rearrange(np.zeros((2, 32, 32, 3)), "b h w c -> b c h w").shape
(2, 3, 32, 32)
"""

from . import _core, _ops
from ._convert import Convert
from ._core import Error
from ._fuse import fuse
from ._ops import *  # noqa: F403
from ._threads import num_threads, set_num_threads

__version__: str = _core.version

__all__ = ["Convert", "Error", "fuse", "num_threads", "set_num_threads"]
__all__ += _ops.__all__
