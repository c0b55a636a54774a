"""Hunts for slow kinds of plan: times seeded random permutations, and lists the worst."""

import argparse
import json
import math
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DTYPES = {"uint8": 1, "float16": 2, "float32": 4, "float64": 8}
LEAST_BYTES, MOST_BYTES = 1 << 20, 64 << 20


def random_shape(rng: random.Random, count: float) -> list[int]:
    """Two to six sides of very different lengths. About a third are powers of two."""
    weights = [rng.random() ** 1.5 for _ in range(rng.randint(2, 6))]
    bits = [math.log2(count) * weight / sum(weights) for weight in weights]
    return [max(2, round(2 ** (round(b) if rng.random() < 0.3 else b))) for b in bits]


def random_case(rng: random.Random) -> dict[str, Any]:
    dtype, size = rng.choice(list(DTYPES.items()))
    while True:
        target = 2 ** rng.uniform(math.log2(LEAST_BYTES), math.log2(MOST_BYTES))
        shape = random_shape(rng, target / size)
        names = list("abcdef"[: len(shape)])
        moved = rng.sample(names, len(names))
        if moved != names and LEAST_BYTES <= math.prod(shape) * size <= MOST_BYTES:
            pattern = f"{' '.join(names)} -> {' '.join(moved)}"
            return {"dtype": dtype, "shape": shape, "pattern": pattern}


def measure(restride: str, cases: list[dict[str, Any]], threads: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        workloads = Path(folder, "workloads.json")
        workloads.write_text(json.dumps({"random": cases}))
        command = [restride, "bench", "--json", f"--threads={threads}", f"--workloads={workloads}"]
        results = json.loads(subprocess.check_output(command))["groups"][0]["cases"]
    return [case | result for case, result in zip(cases, results, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride", help="the command")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    cases = [{"name": f"case-{number}"} | random_case(rng) for number in range(args.count)]
    results = sorted(measure(args.restride, cases, args.threads), key=lambda r: r["share"])

    shares = [result["share"] for result in results]
    print(
        f"{len(shares)} cases: median {statistics.median(shares):.0%} of the copy floor;", end=" "
    )
    print(f"{sum(s < 0.35 for s in shares)} under 35%, {sum(s < 0.2 for s in shares)} under 20%.\n")
    print(
        "| share | MB | dtype | shape | pattern | kernel |\n| --: | --: | --- | --- | --- | --- |"
    )
    for r in results[:10]:
        print(
            f"| {r['share']:.0%} | {r['bytes'] / 1e6:.1f} | {r['dtype']} | {r['shape']} "
            f"| `{r['pattern']}` | {r['kernel']} |"
        )


if __name__ == "__main__":
    main()
