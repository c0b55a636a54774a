"""The recipes of docs/recipes.md, as a script with PyTorch and safetensors does them: JOB OLD NEW.

It takes a shard at a time, since each holds whole layers, and copies only where it must.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]
Named = Iterator[tuple[str, torch.Tensor]]


def qkv(tensors: Tensors) -> Named:
    for name, x in tensors.items():
        if name.endswith(".qkv_proj.weight"):
            for kind, part in zip("qkv", x.chunk(3), strict=True):
                if kind != "v":
                    part = part.unflatten(0, (-1, 2, 48)).transpose(1, 2).flatten(0, 2)
                yield name.replace("qkv", kind), part
        elif name.endswith(".gate_up_proj.weight"):
            for kind, part in zip(["gate", "up"], x.chunk(2), strict=True):
                yield name.replace("gate_up", kind), part
        else:
            yield name, x


def stack(tensors: Tensors) -> Named:
    layers: dict[str, dict[tuple[int, str], torch.Tensor]] = defaultdict(dict)
    for name, x in tensors.items():
        if match := re.fullmatch(r"(.*\.experts)\.(\d+)\.(\w+)_proj\.weight", name):
            layers[match[1]][int(match[2]), match[3]] = x
        else:
            yield name, x
    for prefix, parts in layers.items():
        experts = range(len(parts) // 3)
        both = torch.stack([parts[e, kind] for e in experts for kind in ("gate", "up")])
        yield f"{prefix}.gate_up_proj", both.view(len(experts), -1, both.shape[-1])
        yield f"{prefix}.down_proj", torch.stack([parts[e, "down"] for e in experts])


def unstack(tensors: Tensors) -> Named:
    for name, x in tensors.items():
        if match := re.fullmatch(r"(.*\.experts)\.(\w+)_proj", name):
            kinds = match[2].split("_")
            for e, expert in enumerate(x):
                for kind, part in zip(kinds, expert.chunk(len(kinds)), strict=True):
                    yield f"{match[1]}.{e}.{kind}_proj.weight", part
        else:
            yield name, x


def bfloat16(tensors: Tensors) -> Named:
    for name, x in tensors.items():
        if (scale := tensors.get(f"{name}_scale_inv")) is not None:
            rows = scale.repeat_interleave(128, 0)[: len(x), :, None]
            yield name, x.float().unflatten(1, (-1, 128)).mul_(rows).flatten(1).bfloat16()
        elif not name.endswith("_scale_inv"):
            yield name, x


job = {job.__name__: job for job in (qkv, stack, unstack, bfloat16)}[sys.argv[1]]
old, new = map(Path, sys.argv[2:])
new.mkdir()
weight_map: dict[str, str] = {}
for shard in sorted(old.glob("*.safetensors")):
    results = dict(job(load_file(shard)))
    save_file(results, new / shard.name, {"format": "pt"})
    weight_map |= dict.fromkeys(results, shard.name)
    del results
(new / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
