"""The typed signature of every op. Each hands its arguments on in the order of the op table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypedDict

from ._convert import ConvertLike, result_name
from ._coo import move_coordinates
from ._core import Error
from ._dispatch import apply
from ._types import Array, Ints, Margins, Shape

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "batch_to_space",
    "broadcast_to",
    "channel_shuffle",
    "concatenate",
    "copy",
    "depth_to_space",
    "dequantize",
    "expand_dims",
    "flatten",
    "flip",
    "pad",
    "permute",
    "pixel_shuffle",
    "pixel_unshuffle",
    "quantize",
    "rearrange",
    "reorder_channels",
    "repeat",
    "reshape",
    "roll",
    "slice",
    "space_to_batch",
    "space_to_depth",
    "sparse_rearrange",
    "sparse_reshape",
    "split",
    "squeeze",
    "stack",
    "take",
    "unstack",
    "windows",
]


class Options(TypedDict, total=False):
    """The keywords of every op that may copy."""

    out: Any  # Where the result goes. It may be strided, but may overlap neither itself nor `x`.
    convert: ConvertLike  # A change of dtype, scale and bias to make on the way.
    check_indices: bool  # False lets a GPU skip the range check of indices that lie on it.


# These return fresh C-contiguous memory, or fill `out` and return it.


def depth_to_space(
    x: Array, block: Ints, layout: str, order: str = "DCR", **options: Unpack[Options]
) -> Array:
    """Move channels into blocks of space.

    Args:
        x: The input.
        block: One number, or one per spatial axis.
        layout: Names every axis: NCHW, NHWC, NCW, NWC, NCDHW, NDHWC, or one of them without its N.
        order: How a block lies in the channels: DCR is `(p q c)`, as in TensorFlow and by default
            in ONNX; CRD is `(c p q)`, as in PyTorch.
        **options: `out`, `convert` and `check_indices`, as in `rearrange`.

    >>> rs.depth_to_space(np.arange(8).reshape(4, 1, 2), 2, "CHW")
    array([[[0, 2, 1, 3],
            [4, 6, 5, 7]]])
    """
    return apply("depth_to_space", x, (block, layout, order), keywords=options)


def space_to_depth(
    x: Array, block: Ints, layout: str, order: str = "DCR", **options: Unpack[Options]
) -> Array:
    """Move blocks of space into channels: the exact inverse of `depth_to_space`.

    >>> rs.space_to_depth(np.zeros((1, 4, 6, 3)), 2, "NHWC").shape
    (1, 2, 3, 12)
    """
    return apply("space_to_depth", x, (block, layout, order), keywords=options)


def pixel_shuffle(x: Array, factor: SupportsIndex, **options: Unpack[Options]) -> Array:
    """PyTorch's pixel shuffle: `(c p q) h w -> c (h p) (w q)` on the last three axes.

    >>> rs.pixel_shuffle(np.zeros((5, 12, 4, 4)), 2).shape
    (5, 3, 8, 8)
    """
    return apply("pixel_shuffle", x, (factor,), keywords=options)


def pixel_unshuffle(x: Array, factor: SupportsIndex, **options: Unpack[Options]) -> Array:
    """The exact inverse of `pixel_shuffle`.

    >>> rs.pixel_unshuffle(np.zeros((5, 3, 8, 8)), 2).shape
    (5, 12, 4, 4)
    """
    return apply("pixel_unshuffle", x, (factor,), keywords=options)


def channel_shuffle(
    x: Array, groups: SupportsIndex, axis: SupportsIndex = 1, **options: Unpack[Options]
) -> Array:
    """Interleave groups of channels: `(g c) -> (c g)` on one axis.

    >>> rs.channel_shuffle(np.arange(6), 2, axis=0)
    array([0, 3, 1, 4, 2, 5])
    """
    return apply("channel_shuffle", x, (groups, axis), keywords=options)


def reorder_channels(
    w: Array,
    block: Sequence[SupportsIndex],
    axis: SupportsIndex,
    source: str,
    target: str,
    **options: Unpack[Options],
) -> Array:
    """Reorder a convolution's output channels for the other depth-to-space order.

    Weights `w` that were trained for the `source` order then run under the `target` order.
    `block` has one number per spatial axis, and `axis` holds the output channels.

    >>> rs.reorder_channels(np.arange(8), (2, 2), 0, "CRD", "DCR")
    array([0, 4, 1, 5, 2, 6, 3, 7])
    """
    return apply("reorder_channels", w, (block, axis, source, target), keywords=options)


def space_to_batch(
    x: Array,
    block: Sequence[SupportsIndex],
    paddings: Margins | None = None,
    value: Any = 0,
    **options: Unpack[Options],
) -> Array:
    """TensorFlow's N-d form: pad the spatial axes, then move their blocks into the batch.

    Axis 0 is the batch, and one spatial axis follows for each number in `block`. `paddings` has
    `(before, after)` for each. `value` fills them; it is in the result's dtype, and `convert`
    does not touch it.

    >>> rs.space_to_batch(np.array([[1, 2, 3]]), [2], [(1, 0)], value=9)
    array([[9, 2],
           [1, 3]])
    """
    return apply("space_to_batch", x, (block, paddings, value), keywords=options)


def batch_to_space(
    x: Array,
    block: Sequence[SupportsIndex],
    crops: Margins | None = None,
    **options: Unpack[Options],
) -> Array:
    """The inverse of `space_to_batch`, with `(before, after)` cropped from each spatial axis.

    >>> rs.batch_to_space(np.array([[9, 2], [1, 3]]), [2], [(1, 0)])
    array([[1, 2, 3]])
    """
    return apply("batch_to_space", x, (block, crops), keywords=options)


def copy(x: Array, **options: Unpack[Options]) -> Array:
    """Return the same elements, C-contiguous or in `out`.

    >>> rs.copy(np.zeros((2, 3)).T).flags.c_contiguous
    True
    """
    return apply("copy", x, (), keywords=options)


def pad(
    x: Array,
    margins: Ints | Margins | Mapping[int, Ints],
    mode: str = "constant",
    value: Any = 0,
    **options: Unpack[Options],
) -> Array:
    """Add margins, as NumPy's `pad` does.

    Args:
        x: The input.
        margins: `(before, after)` for each axis, or one pair or one number for all of them.
        mode: constant, edge, reflect, symmetric or wrap.
        value: What constant margins hold: a number, or one for each index of the last axis. It is
            in the result's dtype, and is not converted.
        **options: `out`, `convert` and `check_indices`, as in `rearrange`.

    >>> rs.pad(np.array([1, 2, 3]), (4, 1), "reflect")
    array([1, 2, 3, 2, 1, 2, 3, 2])
    """
    return apply("pad", x, (margins, mode, value), keywords=options)


def roll(x: Array, shift: Ints, axes: Ints | None = None, **options: Unpack[Options]) -> Array:
    """Shift elements along `axes` and wrap them round. Without axes, the flattened tensor rolls.

    >>> rs.roll(np.arange(6).reshape(2, 3), -1, 1).tolist()
    [[1, 2, 0], [4, 5, 3]]
    """
    return apply("roll", x, (shift, axes), keywords=options)


def concatenate(xs: Sequence[Array], axis: SupportsIndex = 0, **options: Unpack[Options]) -> Array:
    """Join arrays of one dtype along an axis. A `Convert`'s axis is one of the result.

    >>> rs.concatenate([np.arange(2), np.arange(3)])
    array([0, 1, 0, 1, 2])
    """
    return apply("concatenate", xs, (axis,), keywords=options)


def stack(xs: Sequence[Array], axis: SupportsIndex = 0, **options: Unpack[Options]) -> Array:
    """Join arrays of one dtype and shape along a new axis, as `concatenate` does.

    >>> rs.stack([np.arange(2), np.arange(2, 4)], -1).tolist()
    [[0, 2], [1, 3]]
    """
    return apply("stack", xs, (axis,), keywords=options)


def repeat(
    x: Array | Sequence[Array],
    pattern: str,
    /,
    *,
    sizes: Mapping[str, SupportsIndex] | None = None,
    out: Any = None,
    convert: ConvertLike = None,
    **axis_sizes: SupportsIndex,
) -> Array:
    """Do what `rearrange` does, with new axes on the right, as einops' `repeat` does.

    >>> rs.repeat(np.array([1, 2]), "w -> (w r)", r=2)
    array([1, 1, 2, 2])
    """
    if sizes is not None:
        axis_sizes = _joined(sizes, axis_sizes)
    return apply("repeat", x, (pattern, axis_sizes), out, convert)


def take(
    x: Array, indices: Any, axis: SupportsIndex = 0, fill: Any = None, **options: Unpack[Options]
) -> Array:
    """Pick along an axis, as NumPy's `take` does: the axes of `indices` stand in its place.

    `indices` is a list, or integers of any library. One that is out of range is an error. With
    `fill`, every index outside 0 to n - 1 gives that value.

    >>> rs.take(np.array([5, 6, 7]), [1, -1]), rs.take(np.array([5, 6, 7]), [1, -1], fill=0)
    (array([6, 7]), array([6, 0]))
    """
    return apply("take", [x, indices], (..., axis, fill), keywords=options)


def quantize(
    x: Array,
    scale: Any,
    dtype: Any,
    block: Sequence[SupportsIndex] | None = None,
    zero_point: Any = 0,
    **options: Unpack[Options],
) -> Array:
    """ONNX's `saturate(round(x / scale) + zero_point)`, to an integer or a float8.

    `scale` and `zero_point` are each a number, or an array with one for each block of `x`. `block`
    has a size for each axis; without it, each size of those arrays is `x`'s or 1.

    >>> rs.quantize(np.float32([0.5, 1.5, 2.5, 300]), 1, "int8", zero_point=1).tolist()
    [1, 3, 3, 127]
    """
    return _by_blocks("quantize", x, scale, dtype, block, zero_point, options)


def dequantize(
    x: Array,
    scale: Any,
    dtype: Any,
    block: Sequence[SupportsIndex] | None = None,
    zero_point: Any = 0,
    **options: Unpack[Options],
) -> Array:
    """ONNX's `(x - zero_point) * scale`, to a float. The parameters are those of `quantize`.

    >>> rs.dequantize(np.int8([1, 2, 3]), np.float32([0.5, 10]), "float32", block=[2]).tolist()
    [0.5, 1.0, 30.0]
    """
    return _by_blocks("dequantize", x, scale, dtype, block, zero_point, options)


def _by_blocks(
    op: str, x: Any, scale: Any, dtype: Any, block: Any, zero_point: Any, options: Options
) -> Any:
    given = (scale, zero_point)
    scale, zero_point = (value if isinstance(value, (int, float)) else ... for value in given)
    inputs = [x, *(value for value in given if not isinstance(value, (int, float)))]
    return apply(op, inputs, (scale, result_name(dtype), block, zero_point), keywords=options)


# These return a view when no data has to move.


def rearrange(
    x: Array | Sequence[Array],
    pattern: str,
    /,
    *,
    sizes: Mapping[str, SupportsIndex] | None = None,
    out: Any = None,
    convert: ConvertLike = None,
    copy: bool | None = None,
    check_indices: bool = True,
    **axis_sizes: SupportsIndex,
) -> Array:
    """Split, permute and merge axes, as einops' `rearrange` does.

    The result is always C-contiguous, so it is a view only if `x` already lies in that order.

    Args:
        x: The input, dense or sparse. A list or a tuple is stacked first, in the same pass.
        pattern: Such as `"b c (h p) (w q) -> b (h w) (p q c)"`.
        sizes: Sizes of axes whose names cannot be keywords here, such as `out`.
        out: Where the result goes. It may be strided, but may overlap neither itself nor `x`.
        convert: A change of dtype, scale and bias to make on the way.
        copy: True always copies; False raises rather than copy.
        check_indices: False lets a GPU skip the range check of indices that lie on it.
        **axis_sizes: Sizes of axes. One in each group may be left out.

    >>> rs.rearrange(np.arange(6), "(a b) -> (b a)", a=2)
    array([0, 3, 1, 4, 2, 5])
    """
    if sizes is not None:
        axis_sizes = _joined(sizes, axis_sizes)
    return apply("rearrange", x, (pattern, axis_sizes), out, convert, copy, check_indices)


def reshape(
    x: Array, shape: Ints, *, copy: bool | None = None, **options: Unpack[Options]
) -> Array:
    """Give the elements of a dense or sparse `x` a new shape, in which one size may be -1.

    The result is a view whenever NumPy could make one. The options are `rearrange`'s.

    >>> rs.reshape(np.zeros((2, 3, 6)), (9, -1)).shape
    (9, 4)
    """
    return apply("reshape", x, (shape,), copy=copy, keywords=options)


def flatten(
    x: Array,
    start: SupportsIndex = 0,
    end: SupportsIndex = -1,
    *,
    copy: bool | None = None,
    **options: Unpack[Options],
) -> Array:
    """Merge the axes from `start` to `end`, both included, as PyTorch does.

    The result is a view when it can be. The options are `rearrange`'s.

    >>> rs.flatten(np.zeros((2, 3, 4, 5)), 1, 2).shape
    (2, 12, 5)
    """
    return apply("flatten", x, (start, end), copy=copy, keywords=options)


# These return the same memory. A view that the input's library cannot hold is copied.


def expand_dims(x: Array, axis: Ints, *, check_indices: bool = True) -> Array:
    """Insert one unit axis or several. The numbers are their places in the result.

    >>> rs.expand_dims(np.zeros((2, 3)), (0, -1)).shape
    (1, 2, 3, 1)
    """
    return apply("expand_dims", x, (axis,), check_indices=check_indices)


def squeeze(x: Array, axes: Ints | None = None, *, check_indices: bool = True) -> Array:
    """Remove the unit axes that are named, or all of them. A longer axis is refused.

    >>> rs.squeeze(np.zeros((1, 3, 1)), -1).shape
    (1, 3)
    """
    return apply("squeeze", x, (axes,), check_indices=check_indices)


def permute(x: Array, axes: Ints, *, check_indices: bool = True) -> Array:
    """Reorder axes: axis i of the result is axis `axes[i]` of `x`.

    >>> rs.permute(np.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return apply("permute", x, (axes,), check_indices=check_indices)


def flip(x: Array, axes: Ints | None = None, *, check_indices: bool = True) -> Array:
    """Reverse the axes that are named, or all of them.

    >>> rs.flip(np.arange(3))
    array([2, 1, 0])
    """
    return apply("flip", x, (axes,), check_indices=check_indices)


def slice(
    x: Array,
    axis: SupportsIndex,
    start: SupportsIndex | None = None,
    stop: SupportsIndex | None = None,
    step: SupportsIndex = 1,
) -> Array:
    """Take Python's `start:stop:step` on one axis.

    >>> rs.slice(np.arange(6), 0, 1, None, 2)
    array([1, 3, 5])
    """
    return apply("slice", x, (axis, start, stop, step))


def split(
    x: Array,
    sizes: Sequence[SupportsIndex] | None = None,
    axis: SupportsIndex = 0,
    *,
    parts: SupportsIndex | None = None,
) -> list[Array]:
    """Cut an axis into consecutive parts of these sizes, of which one may be -1, or into `parts`.

    >>> rs.split(np.arange(6), [1, -1])
    [array([0]), array([1, 2, 3, 4, 5])]
    """
    return apply("split", x, (sizes, axis, parts))


def unstack(x: Array, axis: SupportsIndex = 0) -> list[Array]:
    """Return a part for each index of an axis, without that axis.

    >>> rs.unstack(np.arange(6).reshape(2, 3), 1)
    [array([0, 3]), array([1, 4]), array([2, 5])]
    """
    return apply("unstack", x, (axis,))


def broadcast_to(x: Array, shape: Ints) -> Array:
    """Repeat unit axes and add leading ones, as NumPy does. The view is read-only.

    >>> rs.broadcast_to(np.arange(2), (2, 2)).tolist()
    [[0, 1], [0, 1]]
    """
    return apply("broadcast_to", x, (shape,))


def windows(x: Array, size: Ints, step: Ints = 1, axes: Ints | None = None) -> Array:
    """Cut sliding windows along `axes`, or along the last axes. The view is read-only.

    Each of those axes then counts its windows, and the windows' own axes follow all others.

    >>> rs.windows(np.arange(8), 3, 2).tolist()
    [[0, 1, 2], [2, 3, 4], [4, 5, 6]]
    """
    return apply("windows", x, (size, step, axes))


# These rewrite the indices of a sparse tensor.


def sparse_reshape(
    indices: Array,
    shape: Ints,
    new_shape: Ints,
    *,
    out: Any = None,
    check_indices: bool = True,
) -> tuple[Array, Shape]:
    """Reshape the tensor that N x rank `indices` describe. Return its new indices and shape.

    Entries keep their order, so the values need not move. The indices are int32 or int64; int32
    comes back as int64 when a new axis needs it or `out` is int64. The dense size may exceed 2**63.

    Each index is checked against its axis. On a GPU that waits for the device, unless
    `check_indices` is False. SciPy's tuple of coordinates serves as `indices` too, and gives one.

    >>> indices, shape = rs.sparse_reshape(np.array([[0, 1, 0], [1, 2, 3]]), (2, 3, 6), (9, -1))
    >>> indices.tolist(), shape
    ([[1, 2], [8, 1]], (9, 4))
    """
    if isinstance(indices, tuple):
        return move_coordinates("reshape", indices, shape, (new_shape,), out)
    return apply("sparse_reshape", indices, (shape, new_shape), out, check_indices=check_indices)


def sparse_rearrange(
    indices: Array,
    shape: Ints,
    pattern: str,
    /,
    *,
    sizes: Mapping[str, SupportsIndex] | None = None,
    out: Any = None,
    check_indices: bool = True,
    **axis_sizes: SupportsIndex,
) -> tuple[Array, Shape]:
    """Do what `sparse_reshape` does for any pattern of `rearrange`.

    >>> indices, shape = rs.sparse_rearrange(np.array([[1, 4]]), (2, 6), "a (b c) -> c (a b)", c=3)
    >>> indices.tolist(), shape
    ([[1, 3]], (3, 4))
    """
    if sizes is not None:
        axis_sizes = _joined(sizes, axis_sizes)
    if isinstance(indices, tuple):
        return move_coordinates("rearrange", indices, shape, (pattern, axis_sizes), out)
    arguments = (shape, pattern, axis_sizes)
    return apply("sparse_rearrange", indices, arguments, out, check_indices=check_indices)


def _joined(
    sizes: Mapping[str, SupportsIndex], keywords: dict[str, SupportsIndex]
) -> dict[str, SupportsIndex]:
    for name in keywords:
        if name in sizes:
            raise Error(f"the size of {name!r} is given twice")
    return {**sizes, **keywords}
