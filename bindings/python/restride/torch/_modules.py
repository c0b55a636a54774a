"""Layers that take the place of PyTorch's and einops'."""

import operator

import torch
from torch import Tensor, nn

from .._ops import depth_to_space, pixel_shuffle, pixel_unshuffle, rearrange, space_to_depth
from .._types import NO_OPTIONS
from . import _host


class PixelShuffle(nn.PixelShuffle):
    """`torch.nn.PixelShuffle` on restride's kernels. A channels-last input stays channels-last.

    >>> PixelShuffle(2)(torch.zeros(1, 12, 4, 4)).shape
    torch.Size([1, 3, 8, 8])
    """

    def forward(self, input: Tensor) -> Tensor:
        if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only a bare test)
            if not _needs_pytorchs_op(input):
                return _shuffle(input, self.upscale_factor)
        return torch.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(nn.PixelUnshuffle):
    """`torch.nn.PixelUnshuffle` on restride's kernels. A channels-last input stays channels-last.

    >>> PixelUnshuffle(2)(torch.zeros(1, 3, 8, 8)).shape
    torch.Size([1, 12, 4, 4])
    """

    def forward(self, input: Tensor) -> Tensor:
        if not torch.jit.is_scripting():  # noqa: SIM102
            if not _needs_pytorchs_op(input):
                return _unshuffle(input, self.downscale_factor)
        return torch.pixel_unshuffle(input, self.downscale_factor)


class Rearrange(nn.Module):
    """einops' `Rearrange` layer on restride's kernels.

    >>> Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2)(torch.zeros(1, 3, 8, 8)).shape
    torch.Size([1, 16, 12])
    """

    def __init__(self, pattern: str, **axes_lengths: int) -> None:
        super().__init__()
        self.pattern = pattern
        self.axes_lengths = axes_lengths
        # The same in the types that TorchScript reads: it cannot tell those of an empty container.
        self._names = " ".join(axes_lengths)
        self._sizes = [0, *map(operator.index, axes_lengths.values())]

    def forward(self, input: Tensor) -> Tensor:
        if not torch.jit.is_scripting():
            if isinstance(input, Tensor) and input.is_quantized:
                return _host.run("rearrange", input, (self.pattern, self.axes_lengths), NO_OPTIONS)
            return rearrange(input, self.pattern, sizes=self.axes_lengths)
        names, sizes = self._names.split(), self._sizes[1:]
        return torch.ops.restride.rearrange_view(input, self.pattern, names, sizes, True)

    def extra_repr(self) -> str:
        return ", ".join([repr(self.pattern), *(f"{k}={v}" for k, v in self.axes_lengths.items())])


def _needs_pytorchs_op(x: Tensor) -> bool:
    """Exporters and compilers know that op by name, and it takes quantized tensors."""
    is_traced = not isinstance(x, Tensor) or torch.jit.is_tracing() or torch.compiler.is_compiling()
    return is_traced or x.is_quantized


def _shuffle(x: Tensor, factor: int) -> Tensor:
    if not _is_channels_last(x):
        return pixel_shuffle(x, factor)
    return depth_to_space(x.permute(0, 2, 3, 1), factor, "NHWC", "CRD").permute(0, 3, 1, 2)


def _unshuffle(x: Tensor, factor: int) -> Tensor:
    if not _is_channels_last(x):
        return pixel_unshuffle(x, factor)
    return space_to_depth(x.permute(0, 2, 3, 1), factor, "NHWC", "CRD").permute(0, 3, 1, 2)


def _is_channels_last(x: Tensor) -> bool:
    """Whether strides grow from C through W and H to N. A crop of such a tensor counts too."""
    if x.dim() != 4 or x.stride(1) == 0:
        return False
    reach = x.stride(1)
    for axis in (1, 3, 2, 0):
        # Where C, H and W are all 1 nothing tells the formats apart.
        if x.stride(axis) < reach or (axis == 0 and reach == x.stride(1)):
            return False
        reach = x.stride(axis) * x.size(axis)
    return True
