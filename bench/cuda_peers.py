"""Times the workloads and whole jobs on a GPU, beside a device-to-device copy and peers.

    python bench/cuda_peers.py [GROUP...]

Each workload is repeated along a new first axis until it holds 64 MiB, so that it does not fit in
the GPU's cache, and writes into a preallocated output. Each job is a stored plan that allocates
its result, and its copy has the mean of the bytes that it reads and writes. Results are checked
before they are timed. Figures are percent of the speed of the copy, for calls from Python. The
last table has the means, in Markdown.
"""

import json
import math
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cupy
import torch
from cuda_jobs import HARD_JOBS, JOBS, Job

import restride as rs

SMALLEST_BYTES = 64 << 20
CALLS = 20
SAMPLES = 9
NAMES = ("restride", "PyTorch", "CuPy", "torch.compile")

Shares = dict[str, float]


def median_seconds(work: Callable[[], object]) -> float:
    def sample() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / CALLS

    sample()
    return statistics.median(sample() for _ in range(SAMPLES))


def permuted_view(x: torch.Tensor, pattern: str, sizes: dict[str, int]) -> torch.Tensor:
    """The input with its axes split and permuted, which is all that the peers have to copy."""
    left, right = pattern.split("->")
    known = dict(sizes)
    for group, size in zip(re.findall(r"\(.*?\)|\w+", left), x.shape, strict=True):
        names = re.findall(r"\w+", group)
        rest = size // math.prod(known.get(name, 1) for name in names)
        known = dict.fromkeys(names, rest) | known
    order = re.findall(r"\w+", left)
    split = x.view([known[name] for name in order])
    return split.permute([order.index(name) for name in re.findall(r"\w+", right)])


def workload_shares(case: dict[str, Any]) -> Shares:
    dtype = getattr(torch, case["dtype"])
    case_bytes = math.prod(case["shape"]) * dtype.itemsize
    copies = math.ceil(SMALLEST_BYTES / case_bytes)
    noise = torch.randint(256, (copies * case_bytes,), dtype=torch.uint8, device="cuda")
    # Every library has these integers, and unlike floats they equal themselves whatever their bits.
    bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[dtype.itemsize]
    x = noise.view(bits).view(copies, *case["shape"])
    pattern = "copies " + case["pattern"].replace("->", "-> copies")
    view = permuted_view(x, pattern, case["axes"])
    expected = view.contiguous()
    out = rs.rearrange(x, pattern, sizes=case["axes"], copy=True)
    split_out = out.view(view.shape)
    cupy_view, cupy_out = cupy.from_dlpack(view), cupy.from_dlpack(split_out)
    ways: dict[str, Callable[[], object]] = {
        "restride": lambda: rs.rearrange(x, pattern, sizes=case["axes"], out=out),
        "PyTorch": lambda: split_out.copy_(view),
        "CuPy": lambda: cupy.copyto(cupy_out, cupy_view),
    }
    for name, way in ways.items():
        out.zero_()
        way()
        if not torch.equal(split_out, expected):
            sys.exit(f"{name} gets {case['name']} wrong")
    floor = median_seconds(lambda: split_out.copy_(expected))
    return {name: 100 * floor / median_seconds(way) for name, way in ways.items()}


def job_shares(job: Job) -> Shares:
    xs = job.inputs
    planned = rs.fuse(job.ours).plan(*xs)
    compiled = torch.compile(job.theirs, dynamic=False)
    ways: dict[str, Callable[[], torch.Tensor]] = {
        "restride": lambda: planned(*xs),
        "PyTorch": lambda: job.theirs(*xs),
        "torch.compile": lambda: compiled(*xs),
    }
    expected = ways["PyTorch"]()
    if not torch.equal(ways["restride"](), expected):
        sys.exit("restride gets a job wrong")
    slack = 0 if expected.is_floating_point() else 1  # The compiler divides less exactly.
    torch.testing.assert_close(ways["torch.compile"](), expected, atol=slack, rtol=0)
    read = min(sum(x.nbytes for x in xs), expected.numel() * xs[0].itemsize)
    first, second = (xs[0].new_ones((read + expected.nbytes) // 8, dtype=torch.int32) for _ in "ab")
    floor = median_seconds(lambda: second.copy_(first))
    return {name: 100 * floor / median_seconds(way) for name, way in ways.items()}


def print_tiny_calls() -> None:
    x = torch.rand(1, 12, 16, 16, device="cuda")
    ours = median_seconds(lambda: rs.pixel_shuffle(x, 2))
    theirs = median_seconds(lambda: torch.pixel_shuffle(x, 2))
    print(f"\nA tiny pixel_shuffle takes {ours * 1e6:.0f} us, and PyTorch's {theirs * 1e6:.0f}.")


def cells(shares: Shares) -> list[str]:
    return [f"{shares[name]:.0f}" if name in shares else "" for name in NAMES]


def race(group: str, cases: Iterator[tuple[str, Shares]]) -> Shares:
    """Prints a row for each case, and returns each library's geometric mean."""
    print(f"\n{group:24}" + "".join(f"{name:>15}" for name in NAMES))
    rows = []
    for name, shares in cases:
        remark = "  behind" if shares["restride"] < max(shares.values()) else ""
        print(f"{name:24}" + "".join(f"{cell:>15}" for cell in cells(shares)) + remark, flush=True)
        rows.append(shares)
    return {name: statistics.geometric_mean(row[name] for row in rows) for name in rows[0]}


def main() -> None:
    workloads = json.loads(Path(__file__).with_name("workloads.json").read_text())
    groups: dict[str, Iterator[tuple[str, Shares]]] = {
        group: ((case["name"], workload_shares(case)) for case in cases)
        for group, cases in workloads.items()
    }
    groups["jobs"] = ((make.__name__, job_shares(make())) for make in JOBS)
    groups["hard"] = ((make.__name__, job_shares(make())) for make in HARD_JOBS)
    chosen = sys.argv[1:] or list(groups)
    if not set(chosen) <= set(groups):
        sys.exit(f"{__doc__}\nThe groups are {', '.join(groups)}.")
    means = {group: race(group, groups[group]) for group in chosen}
    print_tiny_calls()
    print(f"\n{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    print(f"\n| percent of a copy's speed | {' | '.join(NAMES)} |\n| --- |{' --: |' * len(NAMES)}")
    for group, shares in means.items():
        print(f"| {group} | {' | '.join(cells(shares))} |")


if __name__ == "__main__":
    main()
