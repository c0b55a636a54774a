"""Jobs on images and feature maps, each a chain of several ops. Each call allocates its result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jobs import Job
from model_jobs import Function, job, noise, packed

UNIT = np.float32(1 / 255)


def cut_tiles() -> Job:
    """Tiles of 212 pixels, which overlap by 20."""
    margins = [(10, 106), (10, 74), (0, 0)]

    def ours(rs: Any) -> Function:
        def run(x: Any) -> Any:
            tiles = rs.windows(rs.pad(x, margins, "reflect"), (212, 212), (192, 192), (0, 1))
            convert = rs.Convert("float32", float(UNIT))
            return rs.rearrange(tiles, "y x c h w -> (y x) c h w", convert=convert)

        return run

    def in_numpy(xp: Any) -> Function:
        def run(x: Any) -> Any:
            planes = packed(xp, xp.pad(x, margins, "reflect").transpose(2, 0, 1))
            corners = [(192 * i, 192 * j) for i in range(8) for j in range(12)]
            return xp.stack([planes[:, i : i + 212, j : j + 212] for i, j in corners]) * UNIT

        return run

    def in_torch(torch: Any) -> list[Function]:
        def run(x: Any) -> Any:
            planes = torch.nn.functional.pad(x.permute(2, 0, 1), (10, 74, 10, 106), "reflect")
            tiles = planes.unfold(1, 212, 192).unfold(2, 212, 192).movedim(0, 2)
            return tiles.reshape(-1, 3, 212, 212).float().mul_(UNIT)

        return [run]

    photo = noise(np.uint8, 1440, 2240, 3)
    return job(ours, in_numpy, in_torch, [photo], read_bytes=photo.nbytes)


def shuffle_to_pixels() -> Job:
    def ours(rs: Any) -> Function:
        pattern, convert = "(c p q) h w -> (h p) (w q) c", rs.Convert("uint8", 255)
        return lambda x: rs.rearrange(x, pattern, p=2, q=2, convert=convert)

    def in_numpy(xp: Any) -> Function:
        def run(x: Any) -> Any:
            y = x.astype(np.float32) * 255
            in_place = {"out": y} if xp is np else {}
            y = xp.clip(xp.rint(y, **in_place), 0, 255, **in_place).astype(np.uint8)
            y = y.reshape(3, 2, 2, 720, 1280).transpose(3, 1, 4, 2, 0)
            return packed(xp, y).reshape(1440, 2560, 3)

        return run

    def in_torch(x: Any) -> Any:
        y = x.float().mul_(255).round_().clamp_(0, 255).byte()
        return y.view(3, 2, 2, 720, 1280).permute(3, 1, 4, 2, 0).reshape(1440, 2560, 3)

    features = noise(np.float16, 12, 720, 1280) / 250
    return job(ours, in_numpy, lambda _: [in_torch], [features], read_bytes=features.nbytes)


def shifted_windows() -> Job:
    margins, split = [(0, 0), (0, 4), (0, 2), (0, 0)], (6, 13, 8, 19, 8, 128)

    def shifted(xp: Any, x: Any) -> Any:
        return xp.roll(xp.pad(x, margins), (-4, -4), (1, 2))

    def ours(rs: Any) -> Function:
        pattern = "b (h p) (w q) c -> (b h w) (p q) c"
        return lambda x: rs.rearrange(shifted(rs, x), pattern, p=8, q=8)

    def in_numpy(xp: Any) -> Function:
        return lambda x: shifted(xp, x).reshape(split).swapaxes(2, 3).reshape(-1, 64, 128)

    def in_torch(torch: Any) -> list[Function]:
        def run(x: Any) -> Any:
            y = torch.nn.functional.pad(x, (0, 0, 0, 2, 0, 4)).roll((-4, -4), (1, 2))
            return y.view(split).transpose(2, 3).reshape(-1, 64, 128)

        return [run]

    maps = noise(np.float16, 6, 100, 150, 128)
    return job(ours, in_numpy, in_torch, [maps], read_bytes=maps.nbytes)


def skip_connection() -> Job:
    def ours(rs: Any) -> Function:
        return lambda x, skip: rs.concatenate([rs.repeat(x, "b c h w -> b c (h 2) (w 2)"), skip], 1)

    def in_numpy(xp: Any) -> Function:
        return lambda x, skip: xp.concatenate([x.repeat(2, 3).repeat(2, 2), skip], 1)

    def in_torch(torch: Any) -> list[Function]:
        upsample = torch.nn.Upsample(scale_factor=2)
        return [lambda x, skip: torch.cat([upsample(x), skip], 1)]

    arrays = [noise(np.float16, 4, 160, 48, 48), noise(np.float16, 4, 96, 96, 96)]
    return job(ours, in_numpy, in_torch, arrays, read_bytes=sum(x.nbytes for x in arrays))


def unfold() -> Job:
    margins = [(0, 0), (0, 0), (2, 2), (2, 2)]

    def ours(rs: Any) -> Function:
        pattern = "b c h w p q -> b (c p q) (h w)"
        return lambda x: rs.rearrange(rs.windows(rs.pad(x, margins), (5, 5)), pattern)

    def in_numpy(xp: Any) -> Function:
        def run(x: Any) -> Any:
            y = xp.pad(x, margins)
            taps = [y[..., i : i + 72, j : j + 72] for i in range(5) for j in range(5)]
            return xp.stack(taps, 2).reshape(2, -1, 72 * 72)

        return run

    maps = noise(np.float32, 2, 24, 72, 72)
    return job(
        ours,
        in_numpy,
        lambda torch: [torch.nn.Unfold(5, padding=2)],
        [maps],
        read_bytes=maps.nbytes,
    )


IMAGE_JOBS: dict[str, Callable[[], Job]] = {
    "a photo to overlapping float tiles": cut_tiles,
    "a float16 shuffle to uint8 pixels": shuffle_to_pixels,
    "Swin's shifted windows": shifted_windows,
    "U-Net's upsampling and skip": skip_connection,
    "im2col, 5 x 5": unfold,
}
