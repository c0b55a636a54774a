"""One call of every dense op on a (4, 8, 2n, 2m) tensor, and the same in PyTorch or einops."""

import einops
import numpy as np
import torch
from torch.nn import functional

import restride as rs

SHAPE = (4, 8, 4, 6)
SCALE = [0.5, 1, 2, 4, -1, -2, 3, 8]


def by_pattern(pattern, **sizes):
    return lambda x: einops.rearrange(x, pattern, **sizes)


def space_to_batch(x):
    padded = functional.pad(x, (0, 0, 1, 1, 2, 0), value=7)
    return einops.rearrange(padded, "b (c p) (h q) w -> (p q b) c h w", p=2, q=2)


def batch_to_space(x):
    return einops.rearrange(x, "(p q b) c h w -> b (c p) (h q) w", p=2, q=2)[:, 1:, :-3]


def convert(x):
    y = x.float() * torch.tensor(SCALE, device=x.device)[:, None, None] + 1
    return functional.pixel_shuffle(y, 2)


def places(size, margins, mode):
    return torch.from_numpy(np.pad(np.arange(size), margins, mode))


@rs.fuse
def fused(x, margin):
    y = rs.roll(rs.pad(x[1:, ::-1], {3: margin}), 2, 2)
    return rs.permute(rs.reshape(y, (3, 8 * x.shape[2], -1)), (0, 2, 1))


def colour_bars(x):
    is_margin = functional.pad(x.new_zeros(x.shape[3]), (1, 1), value=1)
    return is_margin[:, None, None] * x.new_tensor(SCALE)


@rs.fuse
def halves(x):
    return [half.transpose(2, 3).contiguous() for half in x.chunk(2, dim=1)]


@rs.fuse
def fused_view(x):
    return x[1]


# name: (restride's call, the reference)
CASES = {
    "depth_to_space": (
        lambda x: rs.depth_to_space(x, (2, 4), "NCHW"),
        by_pattern("b (p q c) h w -> b c (h p) (w q)", p=2, q=4),
    ),
    "space_to_depth": (
        lambda x: rs.space_to_depth(x, 2, "NHWC", "CRD"),
        by_pattern("b (h p) (w q) c -> b h w (c p q)", p=2, q=2),
    ),
    "pixel_shuffle": (lambda x: rs.pixel_shuffle(x, 2), lambda x: torch.pixel_shuffle(x, 2)),
    "pixel_unshuffle": (lambda x: rs.pixel_unshuffle(x, 2), lambda x: torch.pixel_unshuffle(x, 2)),
    "channel_shuffle": (
        lambda x: rs.channel_shuffle(x, 2),
        by_pattern("b (g c) h w -> b (c g) h w", g=2),
    ),
    "reorder_channels": (
        lambda x: rs.reorder_channels(x, (2, 2), 1, "CRD", "DCR"),
        by_pattern("b (c k) h w -> b (k c) h w", k=4),
    ),
    "space_to_batch": (lambda x: rs.space_to_batch(x, (2, 2), [(2, 0), (1, 1)], 7), space_to_batch),
    "batch_to_space": (lambda x: rs.batch_to_space(x, (2, 2), [(1, 0), (0, 3)]), batch_to_space),
    "copy": (rs.copy, torch.clone),
    "convert": (
        lambda x: rs.pixel_shuffle(x, 2, convert=rs.Convert(torch.float32, SCALE, 1, axis=1)),
        convert,
    ),
    "rearrange": (
        lambda x: rs.rearrange(x, "... (h p) (w q) -> (h w) ... (q p)", p=2, w=x.shape[3] // 2),
        by_pattern("... (h p) (w q) -> (h w) ... (q p)", p=2, q=2),
    ),
    "rearrange as a view": (
        lambda x: rs.rearrange(x, "b c h w -> b 1 (c h) w", copy=False),
        by_pattern("b c h w -> b 1 (c h) w"),
    ),
    "reshape as a view": (
        lambda x: rs.reshape(x, (-1, x.shape[3])),
        lambda x: x.reshape(-1, x.shape[3]),
    ),
    "reshape": (lambda x: rs.reshape(x.transpose(2, 3), -1), lambda x: x.mT.reshape(-1)),
    "flatten as a view": (lambda x: rs.flatten(x, 1, 2), lambda x: x.flatten(1, 2)),
    "flatten": (lambda x: rs.flatten(x, 2, copy=True), lambda x: x.flatten(2)),
    "expand_dims as a view": (
        lambda x: rs.expand_dims(x, (-1, 1)),
        lambda x: x[:, None, ..., None],
    ),
    "squeeze as a view": (lambda x: rs.squeeze(x[:1, :1], 1), lambda x: x[:1, 0]),
    "permute as a view": (lambda x: rs.permute(x, (3, 0, -2, 1)), lambda x: x.permute(3, 0, 2, 1)),
    "slice as a view": (lambda x: rs.slice(x, -1, 1, None, 2), lambda x: x[..., 1::2]),
    "slice": (lambda x: rs.slice(x, 1, -2, 1, -2), lambda x: x[:, [6, 4, 2]]),
    "pad": (
        lambda x: rs.pad(x, [(0, 0), (1, 0), (0, 2), (3, 1)], value=7),
        lambda x: functional.pad(x, (3, 1, 0, 2, 1, 0), value=7),
    ),
    **{
        f"pad by {mode}": (
            lambda x, mode=mode: rs.pad(x, {0: (1, 9), -1: (2, 0)}, mode),
            lambda x, mode=mode: x[places(4, (1, 9), mode)][..., places(x.shape[3], (2, 0), mode)],
        )
        for mode in ("edge", "reflect", "symmetric", "wrap")
    },
    "roll": (lambda x: rs.roll(x, (-3, 1), (1, 3)), lambda x: x.roll((-3, 1), (1, 3))),
    "repeat": (
        lambda x: rs.repeat(x, "b c h w -> b 2 c (h r) w", r=3),
        lambda x: einops.repeat(x, "b c h w -> b 2 c (h r) w", r=3),
    ),
    "concatenate": (
        lambda x: rs.concatenate([x, x[:, :3]], 1),
        lambda x: torch.cat([x, x[:, :3]], 1),
    ),
    "stack": (lambda x: rs.stack((x[0], x[2]), -1), lambda x: torch.stack([x[0], x[2]], -1)),
    "rearrange a list": (
        lambda x: rs.rearrange([x[1], x[3]], "n c h w -> h (n w) c"),
        lambda x: einops.rearrange([x[1], x[3]], "n c h w -> h (n w) c"),
    ),
    "broadcast_to as a view": (
        lambda x: rs.broadcast_to(x[:, :1], (2, 4, 3, *x.shape[2:])),
        lambda x: x[:, :1].expand(2, 4, 3, -1, -1),
    ),
    "windows as a view": (
        lambda x: rs.windows(x, (3, 2), (2, 1), (3, 0)),
        lambda x: x.unfold(3, 3, 2).unfold(0, 2, 1),
    ),
    "fuse": (
        lambda x: fused(x, 1),
        lambda x: functional.pad(x.flip(1)[1:], (1, 1)).roll(2, 2).flatten(1, 2).mT,
    ),
    "fuse of a view": (lambda x: fused_view(x), lambda x: x[1]),
    "pad with a colour": (
        lambda x: rs.pad(x.transpose(1, 3), {1: 1}, value=SCALE),
        lambda x: functional.pad(x.transpose(1, 3), (0, 0, 0, 0, 1, 1)) + colour_bars(x),
    ),
    "split as a view": (lambda x: rs.split(x, [1, -1, 2], 3)[1], lambda x: x[..., 1:-2]),
    "unstack as a view": (lambda x: rs.unstack(x, 1)[2], lambda x: x[:, 2]),
    "take": (
        lambda x: rs.take(x, [[2, -1], [2, 0]], 3),
        lambda x: x[..., torch.tensor([[2, -1], [2, 0]])],
    ),
    "take with a fill": (
        lambda x: rs.take(x, [99, 1, -1], 2, fill=7),
        lambda x: functional.pad(x[:, :, 1:2], (0, 0, 1, 1), value=7),
    ),
    "quantize": (
        lambda x: rs.quantize(x.detach(), 0.3, "int8", zero_point=2) * x,
        lambda x: ((x.detach() / torch.tensor(0.3)).round() + 2) * x,
    ),
    "dequantize": (
        lambda x: rs.dequantize(x, x.new_tensor(SCALE).view(1, 8, 1, 1), "float32", zero_point=2),
        lambda x: (x - 2) * x.new_tensor(SCALE).view(8, 1, 1),
    ),
    "fuse of several": (lambda x: torch.cat(halves(x)[::-1], 1), lambda x: x.roll(4, 1).mT),
    "flip": (lambda x: rs.flip(x, (0, -1)), lambda x: x.flip(0, -1)),
}


def sample(shape=SHAPE, **options):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), **options)


def whole_weights(y):
    """A gradient for `y` whose sums are exact in any order."""
    return (sample(y.shape) * 8).round().to(y.device)


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def assert_same_with_gradients(ours, reference, x):
    y, expected = ours(x), reference(x)
    assert_equal(y, expected)
    weights = whole_weights(y)
    assert_equal(torch.autograd.grad(y, x, weights), torch.autograd.grad(expected, x, weights))


def shares_memory(a, b):
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()
