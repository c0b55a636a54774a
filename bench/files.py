#!/usr/bin/env python3
"""Times the command on large files, against cp. For Linux; it needs 35 GB of disk.

Usage: bench/files.py RESTRIDE FOLDER [qkv] [experts] [float8] [many] [tensor] [tns]

The inputs are made in FOLDER, and kept for the next run. Each time is the median of five turns,
with the input in the page cache and a new output. The first three kinds are the recipes of
docs/recipes.md. If this Python has PyTorch and safetensors, a script with those does them too.
"""

import importlib.util
import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TURNS = 5
SPARSE_SHAPE = (12092, 9184, 28818)
INDEX = "model.safetensors.index.json"
BYTES = {"F32": 4, "BF16": 2, "F8_E4M3": 1}

Command = Sequence[str | Path]
Tensors = dict[str, tuple[str, Sequence[int]]]  # The dtype and the shape, by name.


def recipe(name: str) -> str:
    page = (Path(__file__).parents[1] / "docs/recipes.md").read_text()
    return "".join(re.findall(rf"\$ cat {name}\n([^$]*)", page))


def write_safetensors(path: Path, tensors: Tensors) -> None:
    entries, end = {}, 0
    for name, (dtype, shape) in tensors.items():
        begin, end = end, end + math.prod(shape) * BYTES[dtype]
        entries[name] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    noise = random.Random(0).randbytes(1_000_003).translate(bytes(range(32, 64)) * 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(noise[: end - at] for at in range(0, end, len(noise)))


def write_model(folder: Path, layer: Tensors, layers: int, **config: object) -> None:
    """In four shards."""
    folder.mkdir(exist_ok=True)
    weight_map: dict[str, str] = {}
    for shard in range(4):
        file = f"model-{shard + 1:05}-of-00004.safetensors"
        numbers = range(layers * shard // 4, layers * (shard + 1) // 4)
        tensors = {f"model.layers.{n}.{name}": t for n in numbers for name, t in layer.items()}
        write_safetensors(folder / file, tensors)
        weight_map |= dict.fromkeys(tensors, file)
    (folder / INDEX).write_text(json.dumps({"weight_map": weight_map}))
    (folder / "config.json").write_text(json.dumps(config))


def write_phi3(folder: Path, layers: int) -> None:
    layer: Tensors = {
        "self_attn.qkv_proj.weight": ("BF16", (9216, 3072)),
        "self_attn.o_proj.weight": ("BF16", (3072, 3072)),
        "mlp.gate_up_proj.weight": ("BF16", (16384, 3072)),
        "mlp.down_proj.weight": ("BF16", (3072, 8192)),
        "input_layernorm.weight": ("BF16", (3072,)),
    }
    write_model(folder, layer, layers)


def experts_of(count: int, dtype: str, inner: int, outer: int) -> Tensors:
    shapes = {"gate": (inner, outer), "up": (inner, outer), "down": (outer, inner)}
    return {
        f"mlp.experts.{e}.{kind}_proj.weight": (dtype, shape)
        for e in range(count)
        for kind, shape in shapes.items()
    }


def write_qwen3(folder: Path, count: int) -> None:
    write_model(folder, experts_of(count, "BF16", 768, 2048), 4)


def write_deepseek(folder: Path, count: int) -> None:
    layer = experts_of(count, "F8_E4M3", 2048, 7168)
    layer["self_attn.kv_a_proj_with_mqa.weight"] = ("F8_E4M3", (576, 7168))
    layer["self_attn.o_proj.weight"] = ("F8_E4M3", (7168, 16384))
    for name, (_, shape) in list(layer.items()):
        layer[f"{name}_scale_inv"] = ("F32", [-(-size // 128) for size in shape])
    fp8 = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    write_model(folder, layer, 4, quantization_config=fp8)


def write_many(folder: Path, count: int) -> None:
    write_model(folder, experts_of(256, "BF16", 4, 8), -(-count // 768))


def write_matrix(path: Path, side: int) -> None:
    write_safetensors(path, {"matrix": ("BF16", (side + 7, side))})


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


class Run(NamedTuple):
    seconds: float
    resident_bytes: int  # The peak, with mapped pages.
    disk_bytes: int  # Read.


def peak_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("VmHWM:"))


def run_once(command: Command, output: Path, meanwhile: Callable[[], None] | None = None) -> Run:
    peak, start = 0, time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        peak = max(peak, peak_bytes(process.pid))
        if meanwhile:
            meanwhile()
        time.sleep(0.1 if meanwhile else 0.005)
    seconds = time.perf_counter() - start
    process.returncode = ended[1]
    if process.returncode != 0:
        sys.exit(f"failed: {command}")
    shutil.rmtree(output) if output.is_dir() else output.unlink()
    return Run(seconds, peak, 512 * ended[2].ru_inblock)


def size_of(source: Path) -> int:
    return sum(file.stat().st_size for file in (source.iterdir() if source.is_dir() else [source]))


def compare(source: Path, output: Path, commands: dict[str, Command]) -> None:
    commands = {"cp": ["cp", "-r", "--reflink=never", source, output], **commands}
    os.sync()
    run_once(commands["cp"], output)
    turns = [{who: run_once(c, output) for who, c in commands.items()} for _ in range(TURNS)]
    print(f"{source.name}, {size_of(source) / 1e6:.0f} MB:")
    for who in commands:
        seconds = statistics.median(turn[who].seconds for turn in turns)
        ratio = statistics.median(turn[who].seconds / turn["restride"].seconds for turn in turns)
        peak = max(turn[who].resident_bytes for turn in turns) >> 20
        print(f"  {who}: {seconds:.2f} s, {ratio:.2f} times restride's, {peak} MiB", flush=True)


def with_no_page_cache(source: Path, output: Path, command: Command) -> None:
    """Ten times a second, both files lose every page that the system can drop."""

    def drop_pages() -> None:
        for path in (source, *output.parent.glob(".restride-*.tmp")):
            with suppress(FileNotFoundError), path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    drop_pages()
    run = run_once(command, output, drop_pages)
    times = run.disk_bytes / size_of(source)
    print(
        f"  with no page cache: {run.seconds:.2f} s, reading {times:.2f} times the input",
        flush=True,
    )


def run_recipe(restride: str, source: Path, name: str) -> None:
    steps, output = source.with_name(name), source.with_name("output")
    steps.write_text(recipe(name))
    commands: dict[str, Command] = {"restride": [restride, "apply", steps, source, output]}
    if all(map(importlib.util.find_spec, ["torch", "safetensors"])):
        script = Path(__file__).with_name("checkpoint_in_torch.py")
        commands["PyTorch"] = [sys.executable, script, steps.stem, source, output]
    compare(source, output, commands)


def qkv(restride: str, folder: Path) -> None:
    run_recipe(restride, made(folder / "phi3", write_phi3, 18), "qkv.txt")


def experts(restride: str, folder: Path) -> None:
    source, stacked = made(folder / "qwen3", write_qwen3, 108), folder / "stacked"
    run_recipe(restride, source, "stack.txt")
    if not stacked.exists():
        subprocess.run([restride, "apply", folder / "stack.txt", source, stacked], check=True)
    run_recipe(restride, stacked, "unstack.txt")


def float8(restride: str, folder: Path) -> None:
    run_recipe(restride, made(folder / "deepseek", write_deepseek, 20), "bfloat16.txt")


def many(restride: str, folder: Path) -> None:
    """100,000 small tensors, whose time is that of planning."""
    run_recipe(restride, made(folder / "many", write_many, 100_000), "stack.txt")


def tensor(restride: str, folder: Path) -> None:
    for side in (14_655, 46_341):
        source = made(folder / f"{side}.safetensors", write_matrix, side)
        output = source.with_stem("output")
        command: Command = [restride, "rearrange", source, output, "a b -> b a"]
        compare(source, output, {"restride": command})
        with_no_page_cache(source, output, command)


def tns(restride: str, folder: Path) -> None:
    for lines in (1_000_000, 10_000_000):
        source = made(folder / f"{lines}.tns", write_tns, lines)
        output, shape = source.with_stem("output"), f"{SPARSE_SHAPE[2]},-1"
        compare(source, output, {"restride": [restride, "reshape", source, output, "--to", shape]})


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (qkv, experts, float8, many, tensor, tns)}
    if len(sys.argv) < 3 or not {*sys.argv[3:]} <= {*kinds}:
        sys.exit(__doc__)
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[3:] or kinds:
        kinds[name](sys.argv[1], Path(sys.argv[2]))
