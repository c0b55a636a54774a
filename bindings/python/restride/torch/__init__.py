"""Modules that replace PyTorch's and einops'. Importing this also registers torch.ops.restride."""

from . import _operators  # noqa: F401
from ._modules import PixelShuffle, PixelUnshuffle, Rearrange

__all__ = ["PixelShuffle", "PixelUnshuffle", "Rearrange"]
