"""Whole jobs on a GPU, each of 64 MiB or more, as restride and as PyTorch would do them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import restride as rs


@dataclass
class Job:
    """Both functions take the inputs. `ours` is to be fused."""

    inputs: list[Tensor]
    ours: Callable[..., Any]
    theirs: Callable[..., Tensor]


def noise(dtype: torch.dtype, *shape: int) -> Tensor:
    numbers = torch.randint(1, 250, shape, dtype=torch.uint8, device="cuda")
    return (numbers / 250 if dtype.is_floating_point else numbers).to(dtype)


def to_bytes(x: Tensor) -> Tensor:
    return (x * 255).round().clamp(0, 255).to(torch.uint8)


def cut_tiles() -> Job:
    def ours(photo: Any) -> Any:
        padded = rs.pad(photo, [(12, 156), (12, 12), (0, 0)], "reflect")
        tiles = rs.windows(padded, (280, 280), (256, 256), (0, 1))
        return rs.copy(tiles, convert=rs.Convert("float32", 1 / 256))

    def theirs(photo: Tensor) -> Tensor:
        padded = functional.pad(photo.permute(2, 0, 1), (12, 12, 12, 156), "reflect")
        tiles = padded.unfold(1, 280, 256).unfold(2, 280, 256).permute(1, 2, 0, 3, 4)
        return tiles.contiguous() / 256

    return Job([noise(torch.uint8, 2160, 4096, 3)], ours, theirs)


def stitch_tiles() -> Job:
    def ours(tiles: Any) -> Any:
        inner = rs.pixel_shuffle(tiles, 2)[..., 24:-24, 24:-24]
        photo = rs.rearrange(inner, "(y x) c h w -> (y h) (x w) c", y=9)
        return rs.copy(photo[:4320], convert=rs.Convert("uint8", 255))

    def theirs(tiles: Tensor) -> Tensor:
        inner = functional.pixel_shuffle(tiles, 2)[..., 24:-24, 24:-24]
        photo = to_bytes(inner.float()).unflatten(0, (9, 12)).permute(0, 3, 1, 4, 2)
        return photo.reshape(9 * 512, 12 * 512, 3)[:4320]

    return Job([noise(torch.float16, 108, 12, 280, 280)], ours, theirs)


def stack_crops() -> Job:
    def crops(photos: Any) -> list[Any]:
        return [x[i : i + 448, i % 9 : i % 9 + 448] for i, x in enumerate(photos)]

    def ours(*photos: Any) -> Any:
        scaled = rs.Convert("float32", 1 / 256)
        return rs.rearrange(crops(photos), "b h w c -> b c h w", convert=scaled)

    def theirs(*photos: Tensor) -> Tensor:
        return torch.stack(crops(photos)).permute(0, 3, 1, 2).contiguous() / 256

    return Job([noise(torch.uint8, 480 + i, 640 - 5 * i, 3) for i in range(32)], ours, theirs)


def letterbox() -> Job:
    def ours(frames: Any) -> Any:
        framed = rs.pad(frames[..., ::-1], {1: (80, 80)}, value=114)
        return rs.rearrange(framed, "b h w c -> b c h w", convert=rs.Convert("float16", 1 / 256))

    def theirs(frames: Tensor) -> Tensor:
        framed = functional.pad(frames.flip(-1).permute(0, 3, 1, 2), (0, 0, 80, 80), value=114)
        return framed.contiguous().half() / 256

    return Job([noise(torch.uint8, 48, 480, 640, 3)], ours, theirs)


def shift_windows() -> Job:
    def ours(x: Any) -> Any:
        rolled = rs.roll(rs.pad(x, {1: (0, 4), 2: (0, 2)}), (-4, -4), (1, 2))
        return rs.rearrange(rolled, "b (h p) (w q) c -> b h w p q c", p=8, q=8)

    def theirs(x: Tensor) -> Tensor:
        rolled = functional.pad(x, (0, 0, 0, 2, 0, 4)).roll((-4, -4), (1, 2))
        return rolled.view(20, 13, 8, 19, 8, 128).transpose(2, 3).contiguous()

    return Job([noise(torch.float16, 20, 100, 150, 128)], ours, theirs)


def repeat_heads() -> Job:
    return Job(
        [noise(torch.bfloat16, 8, 3000, 4, 128)],
        lambda x: rs.repeat(x, "b n h d -> b (h g) n d", g=7),
        lambda x: x.transpose(1, 2).repeat_interleave(7, 1),
    )


def repeat_pixels() -> Job:
    return Job(
        [noise(torch.uint8, 2160, 3840, 3)],
        lambda x: rs.repeat(x, "h w c -> (h 3) (w 3) c"),
        lambda x: x[:, None, :, None].expand(-1, 3, -1, 3, -1).reshape(6480, 11520, 3),
    )


def merge_planes() -> Job:
    return Job(
        [noise(torch.uint8, 4000, 6000) for _ in range(3)],
        lambda *planes: rs.stack(planes, -1),
        lambda *planes: torch.stack(planes, -1),
    )


def unfold() -> Job:
    def ours(x: Any) -> Any:
        windows = rs.windows(rs.pad(x, {2: (1, 1), 3: (1, 1)}), (3, 3))
        return rs.rearrange(windows, "b c h w p q -> b (c p q) (h w)")

    return Job(
        [noise(torch.float32, 12, 48, 72, 72)], ours, lambda x: functional.unfold(x, 3, padding=1)
    )


def gather_pages() -> Job:
    return Job(
        [noise(torch.float16, 4096, 16, 8, 128), torch.randperm(4096, device="cuda")[:2500]],
        lambda cache, pages: rs.rearrange(rs.take(cache, pages, fill=0), "p n h d -> h p n d"),
        lambda cache, pages: cache[pages].permute(2, 0, 1, 3).contiguous(),
    )


def dequantize_float8() -> Job:
    def theirs(x: Tensor, scales: Tensor) -> Tensor:
        blocks = x.view(56, 128, 64, 128).float() * scales[:, None, :, None]
        return blocks.bfloat16().view(x.shape)

    return Job(
        [noise(torch.float8_e4m3fn, 7168, 8192), noise(torch.float32, 56, 64)],
        lambda x, scales: rs.dequantize(x, scales, "bfloat16", (128, 128)),
        theirs,
    )


def quantize_int8() -> Job:
    def theirs(x: Tensor, scales: Tensor) -> Tensor:
        return (x / scales).round().clamp(-128, 127).char().permute(0, 2, 3, 1).contiguous()

    return Job(
        [noise(torch.float32, 128, 64, 56, 56), noise(torch.float32, 1, 64, 1, 1) / 20],
        lambda x, scales: rs.permute(rs.quantize(x, scales, "int8"), (0, 2, 3, 1)),
        theirs,
    )


def merge_odd_planes() -> Job:
    return Job(
        [noise(torch.uint8, 12, 3, 1333, 1999)],
        lambda x: rs.permute(x, (0, 2, 3, 1)),
        lambda x: x.permute(0, 2, 3, 1).contiguous(),
    )


def add_alpha() -> Job:
    return Job(
        [noise(torch.uint8, 4000, 6000, channels) for channels in (3, 1)],
        lambda *parts: rs.concatenate(parts, -1),
        lambda *parts: torch.cat(parts, -1),
    )


# The slowest that are known.
HARD_JOBS = (merge_odd_planes, add_alpha)

JOBS = (
    cut_tiles,
    stitch_tiles,
    stack_crops,
    letterbox,
    shift_windows,
    repeat_heads,
    repeat_pixels,
    merge_planes,
    unfold,
    gather_pages,
    dequantize_float8,
    quantize_int8,
)
