"""What a call from Python costs, beside the same job in NumPy and, if it is there, PyTorch."""

import importlib.util
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import restride as rs

Job = Callable[[], object]


def race(name: str, ours: Job, theirs: Job, peer: str, calls: int) -> None:
    """Print the best time per call of each. They take turns, so that noise falls on both."""
    rounds = [[timeit.timeit(job, number=calls) for job in (ours, theirs)] for _ in range(15)]
    mine, other = (1e6 * min(times) / calls for times in zip(*rounds, strict=True))
    print(f"| {name} | {mine:.2f} | {other:.2f} ({peer}) | {other / mine:.2f} |", flush=True)


def numpy_races() -> None:
    x = np.zeros((1, 8, 2, 3), np.float32)
    huge = np.zeros((64, 8, 512, 1024), np.float32)  # Its pages are never touched.
    pattern = "b (p q c) h w -> b c (h p) (w q)"

    def by_hand() -> object:
        return x.reshape(1, 2, 2, 2, 2, 3).transpose(0, 3, 4, 1, 5, 2).reshape(1, 2, 4, 6)

    for name, ours, theirs, peer in [
        ("depth_to_space", lambda: rs.depth_to_space(x, 2, "NCHW"), by_hand, "NumPy"),
        ("rearrange", lambda: rs.rearrange(x, pattern, p=2, q=2), by_hand, "NumPy"),
        ("expand_dims", lambda: rs.expand_dims(x, 0), lambda: np.expand_dims(x, 0), "NumPy"),
    ]:
        race(f"{name}, (1, 8, 2, 3)", ours, theirs, peer, 20_000)
    fused = rs.fuse(lambda x: rs.rearrange(rs.pad(rs.flip(x, 3), {2: 1}), pattern, p=2, q=2))
    plan = fused.plan(x)
    race("three ops, fused", lambda: fused(x), lambda: plan(x), "its plan", 5_000)
    race(
        "expand_dims, 1 GiB",
        lambda: rs.expand_dims(huge, 0),
        lambda: rs.expand_dims(x, 0),
        "192 bytes",
        20_000,
    )


def torch_races() -> None:
    import torch

    for gradient, note in [(False, ""), (True, ", recording a gradient")]:
        x = torch.ones(1, 8, 2, 3, requires_grad=gradient)
        for name, ours, theirs in [
            (
                "pixel_shuffle",
                lambda x: rs.pixel_shuffle(x, 2),
                lambda x: torch.pixel_shuffle(x, 2),
            ),
            (
                "rearrange",
                lambda x: rs.rearrange(x, "b c h w -> b h w c"),
                lambda x: x.permute(0, 2, 3, 1).contiguous(),
            ),
            ("pad", lambda x: rs.pad(x, {3: 1}), lambda x: torch.nn.functional.pad(x, (1, 1))),
            ("roll", lambda x: rs.roll(x, 1, 1), lambda x: torch.roll(x, 1, 1)),
            ("concatenate", lambda x: rs.concatenate([x, x], 1), lambda x: torch.cat([x, x], 1)),
            ("permute", lambda x: rs.permute(x, (0, 2, 3, 1)), lambda x: x.permute(0, 2, 3, 1)),
        ]:
            race(name + note, partial(ours, x), partial(theirs, x), "PyTorch", 2_000)
    weights = torch.ones(1, 2, 4, 6)
    race(
        "pixel_shuffle, there and back",
        lambda: rs.pixel_shuffle(x, 2).backward(weights),
        lambda: torch.pixel_shuffle(x, 2).backward(weights),
        "PyTorch",
        500,
    )


if __name__ == "__main__":
    print("| call | restride, µs | beside, µs | ratio |\n| --- | --- | --- | --- |")
    numpy_races()
    if importlib.util.find_spec("torch"):
        torch_races()
