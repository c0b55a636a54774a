"""Ops that always return fresh C-contiguous memory, or fill `out` and return it."""

import operator
from typing import Any, SupportsIndex

import numpy as np

from . import _core
from ._convert import Convert, plain
from ._dispatch import apply, warn
from ._types import Array, Ints, Margins

# The dtypes whose numbers the core can write.
_REAL = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
_BARE_BLOCK = (
    "reorder_channels takes a block of {0} to be ({0},), for one spatial axis, but depth_to_space "
    "of an image takes it to be ({0}, {0}); write the one that you mean"
)


def depth_to_space(
    x: Array,
    block: Ints,
    layout: str,
    order: str = "DCR",
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """Move channels into blocks of space.

    Args:
        x: The input.
        block: One number, or one per spatial axis.
        layout: Names every axis: NCHW, NHWC, NCW, NWC, NCDHW, NDHWC, or one of them without its N.
        order: How a block lies in the channels: DCR is `(p q c)`, as in TensorFlow and by default
            in ONNX; CRD is `(c p q)`, as in PyTorch.
        out: Where the result goes. It may be strided, but may overlap neither itself nor `x`.
        convert: A change of dtype, scale and bias to make on the way.

    >>> rs.depth_to_space(np.arange(8).reshape(4, 1, 2), 2, "CHW")
    array([[[0, 2, 1, 3],
            [4, 6, 5, 7]]])
    """
    return apply("depth_to_space", x, (block, layout, order), out, convert)


def space_to_depth(
    x: Array,
    block: Ints,
    layout: str,
    order: str = "DCR",
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """Move blocks of space into channels: the exact inverse of `depth_to_space`.

    >>> rs.space_to_depth(np.zeros((1, 4, 6, 3)), 2, "NHWC").shape
    (1, 2, 3, 12)
    """
    return apply("space_to_depth", x, (block, layout, order), out, convert)


def pixel_shuffle(
    x: Array, factor: SupportsIndex, *, out: Array | None = None, convert: Convert | None = None
) -> Array:
    """PyTorch's pixel shuffle: `(c p q) h w -> c (h p) (w q)` on the last three axes.

    >>> rs.pixel_shuffle(np.zeros((5, 12, 4, 4)), 2).shape
    (5, 3, 8, 8)
    """
    return apply("pixel_shuffle", x, (factor,), out, convert)


def pixel_unshuffle(
    x: Array, factor: SupportsIndex, *, out: Array | None = None, convert: Convert | None = None
) -> Array:
    """The exact inverse of `pixel_shuffle`.

    >>> rs.pixel_unshuffle(np.zeros((5, 3, 8, 8)), 2).shape
    (5, 12, 4, 4)
    """
    return apply("pixel_unshuffle", x, (factor,), out, convert)


def channel_shuffle(
    x: Array,
    groups: SupportsIndex,
    axis: SupportsIndex = 1,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """Interleave groups of channels: `(g c) -> (c g)` on one axis.

    >>> rs.channel_shuffle(np.arange(6), 2, axis=0)
    array([0, 3, 1, 4, 2, 5])
    """
    return apply("channel_shuffle", x, (groups, axis), out, convert)


def reorder_channels(
    w: Array,
    block: Ints,
    axis: SupportsIndex,
    source: str,
    target: str,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """Reorder a convolution's output channels for the other depth-to-space order.

    Weights `w` that were trained for the `source` order then run under the `target` order.
    `block` has one number per spatial axis, and `axis` holds the output channels. A bare
    integer counts as one axis, with a warning, since `depth_to_space` repeats it for every axis.

    >>> rs.reorder_channels(np.arange(8), (2, 2), 0, "CRD", "DCR")
    array([0, 4, 1, 5, 2, 6, 3, 7])
    """
    if hasattr(block, "__index__") and getattr(block, "ndim", 0) == 0 and operator.index(block) > 1:
        warn(w, _BARE_BLOCK.format(operator.index(block)))
    return apply("reorder_channels", w, (block, axis, source, target), out, convert)


def space_to_batch(
    x: Array,
    block: Ints,
    paddings: Margins | None = None,
    value: Any = 0,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """TensorFlow's N-d form: pad the spatial axes, then move their blocks into the batch.

    Axis 0 is the batch, and one spatial axis follows for each number in `block`. `paddings` has
    `(before, after)` for each. `value` fills them; it is in the result's dtype, and `convert`
    does not touch it.

    >>> rs.space_to_batch(np.array([[1, 2, 3]]), [2], [(1, 0)], value=9)
    array([[9, 2],
           [1, 3]])
    """
    value = _element(value, x if convert is None else None)
    return apply("space_to_batch", x, (block, paddings, value), out, convert)


def _element(value: Any, x: object) -> Any:
    """A Python number, which the core checks against the dtype, or bytes that NumPy encoded."""
    if type(value) is int and value == 0:
        return value
    if isinstance(x, np.ndarray) and _core.core_dtype(x.dtype)[0] not in _REAL:
        return np.array(value, x.dtype).tobytes()
    return plain(value, "value")


def batch_to_space(
    x: Array,
    block: Ints,
    crops: Margins | None = None,
    *,
    out: Array | None = None,
    convert: Convert | None = None,
) -> Array:
    """The inverse of `space_to_batch`, with `(before, after)` cropped from each spatial axis.

    >>> rs.batch_to_space(np.array([[9, 2], [1, 3]]), [2], [(1, 0)])
    array([[1, 2, 3]])
    """
    return apply("batch_to_space", x, (block, crops), out, convert)


def copy(x: Array, *, out: Array | None = None, convert: Convert | None = None) -> Array:
    """Return the same elements, C-contiguous or in `out`.

    >>> rs.copy(np.zeros((2, 3)).T).flags.c_contiguous
    True
    """
    return apply("copy", x, (), out, convert)
