#!/usr/bin/env python3
"""Times the command on large files, against cp. For Linux; it needs 10 GB of disk.

Usage: bench/files.py RESTRIDE FOLDER [checkpoint] [tns]

The inputs are made in FOLDER, and kept for the next run. Each time is the median of three runs,
with the input in the page cache and a new output. Own memory is the highest RssAnon seen.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 3
SIDE = 4096
SPARSE_SHAPE = (12092, 9184, 28818)


def write_checkpoint(path: Path, tensors: int) -> None:
    size = 2 * SIDE * SIDE
    entries = {
        f"layers.{i}.weight": {
            "dtype": "BF16",
            "shape": [SIDE, SIDE],
            "data_offsets": [i * size, (i + 1) * size],
        }
        for i in range(tensors)
    }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    data = random.Random(0).randbytes(size)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines([data] * tensors)


def write_tns(path: Path, lines: int) -> None:
    rng = random.Random(0)

    def entry() -> str:
        indices = " ".join(str(rng.randint(1, size)) for size in SPARSE_SHAPE)
        return f"{indices} {rng.random():.6f}\n"

    block = [entry() for _ in range(100_000)]
    with path.open("w") as file:
        file.write("# shape: {} {} {}\n".format(*SPARSE_SHAPE))
        file.writelines(["".join(block)] * (lines // len(block)))


def made(path: Path, write: Callable[[Path, int], None], count: int) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        write(partial, count)
        partial.rename(path)
    return path


def own_kibibytes(process: subprocess.Popen[bytes]) -> int:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))


def run_once(command: list[str], output: Path) -> tuple[float, int]:
    """Returns the seconds and the peak of own memory."""
    peak = 0
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, own_kibibytes(process))
            time.sleep(0.005)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}")
    output.unlink()
    return seconds, peak


def compare(restride: str, source: Path, command: str, *arguments: str) -> None:
    output = source.with_stem("output")
    files = [str(source), str(output)]
    lines = [["cp", "--reflink=never", *files], [restride, command, *files, *arguments]]
    os.sync()
    run_once(lines[0], output)
    copies, runs = zip(
        *([run_once(line, output) for line in lines] for _ in range(RUNS)), strict=True
    )
    copy_seconds = statistics.median(seconds for seconds, _ in copies)
    seconds = statistics.median(seconds for seconds, _ in runs)
    megabytes = source.stat().st_size / 1e6
    print(
        f"{source.name}: {megabytes:.0f} MB in {seconds:.2f} s, {megabytes / seconds:.0f} MB/s;"
        f" cp {copy_seconds:.2f} s; own memory {max(peak for _, peak in runs) / 1024:.1f} MiB",
        flush=True,
    )


def main(restride: str, folder: str, *kinds: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    if "checkpoint" in kinds or not kinds:
        for tensors in (13, 130):
            source = made(Path(folder, f"{tensors}.safetensors"), write_checkpoint, tensors)
            compare(restride, source, "rearrange", "o i -> i o")
    if "tns" in kinds or not kinds:
        for lines in (1_000_000, 10_000_000):
            source = made(Path(folder, f"{lines}.tns"), write_tns, lines)
            compare(restride, source, "sparse-reshape", "--to", f"{SPARSE_SHAPE[2]},-1")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not {*sys.argv[3:]} <= {"checkpoint", "tns"}:
        sys.exit(__doc__)
    main(*sys.argv[1:])
