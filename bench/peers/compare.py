"""Races restride and its peers, and writes the results into docs/."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import report
from image_jobs import IMAGE_JOBS
from jobs import JOBS
from model_jobs import MODEL_JOBS, SMALL_JOBS
from report import Row
from ways import WAYS

HERE = Path(__file__).resolve().parent
ROUNDS = 3
# The large transposes take the slower peers a long time, so only some of them are run.
EVERY = {"depth": 1, "models": 1, "hptt": 4}
# A peer that cannot write into `out` gets warm huge pages from malloc, and pays no page faults.
WARM_HEAP = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("hugetlb=1", "mmap_max=0", "arena_max=1", f"trim_threshold={1 << 33}")
)


def pinned(threads: int) -> list[str]:
    """Not every peer obeys a thread count, but all stay on their processors."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))]


class Worker:
    def __init__(self, who: str, python: str, threads: int, warm_heap: bool, isa: str = "") -> None:
        settings = {"OMP_NUM_THREADS": str(threads), "KMP_BLOCKTIME": "5", "RESTRIDE_ISA": isa}
        settings |= {"TF_CPP_MIN_LOG_LEVEL": "3", "GLIBC_TUNABLES": WARM_HEAP * warm_heap}
        self.process = subprocess.Popen(
            [*pinned(threads), python, "-B", HERE / "worker.py", who],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | settings,
        )
        self.who = who
        self.version = self.answer()

    def answer(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit(f"{self.who} stopped"))

    def ask(self, task: object) -> Any:
        print(json.dumps(task), file=self.process.stdin, flush=True)
        return self.answer()


def start(names: list[str], pythons: list[str], threads: int, warm: bool) -> dict[str, Worker]:
    """Each contestant runs in the first interpreter that has it."""
    workers = {}
    for who in names:
        for python in pythons:
            worker = Worker(who, python, threads, warm)
            if worker.version:
                workers[who] = worker
                break
            worker.process.communicate()
        else:
            print(f"{who} is not installed, and is left out", file=sys.stderr)
    return workers


def bench(restride: str, threads: int, isa: str, *arguments: str) -> Any:
    command = [*pinned(threads), restride, "bench", f"--threads={threads}", "--json", *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | {"RESTRIDE_ISA": isa}))


def copy_of(size: int) -> list[str]:
    return ["copy", "--dtype=uint8", f"--shape={size}"]


def only_case(results: Any) -> Any:
    return results["groups"][0]["cases"][0]


def instruction_sets(restride: str) -> list[str]:
    """AVX2, which most processors have, and this one's best."""
    found = (bench(restride, 1, isa, *copy_of(1))["description"] for isa in ("avx2", ""))
    return list(dict.fromkeys(found))


def medians(rounds: list[dict[str, Any]]) -> dict[str, float]:
    return {who: statistics.median(r[who] for r in rounds) for who in rounds[0] if rounds[0][who]}


def row_of(name: str, size: int, floor: float, seconds: dict[str, float], sets: list[str]) -> Row:
    shares = {who: floor / s for who, s in seconds.items()}
    print(name, *(f"{who} {share:.0%}" for who, share in shares.items()), sep="  ", flush=True)
    return Row(name, size, floor, {isa: shares.pop(isa) for isa in sets}, shares)


def race_case(
    case: dict[str, Any], workers: dict[str, Worker], restride: str, threads: int, sets: list[str]
) -> Row:
    """The contestants take turns, so that a busy minute on the machine slows them all."""
    for worker in workers.values():
        worker.ask(case)
    rounds = []
    runs: list[Any] = []
    for _ in range(ROUNDS):
        ours = {isa: only_case(bench(restride, threads, isa, case["name"])) for isa in sets}
        runs += ours.values()
        seconds = {isa: run["seconds"] for isa, run in ours.items()}
        rounds.append(seconds | {who: worker.ask(None) for who, worker in workers.items()})
    floor = statistics.median(run["floor_seconds"] for run in runs)
    return row_of(case["name"], runs[0]["bytes"], floor, medians(rounds), sets)


def race_job(name: str, workers: dict[str, Worker]) -> dict[str, float]:
    for worker in workers.values():
        worker.ask(name)
    return medians([{who: w.ask(None) for who, w in workers.items()} for _ in range(ROUNDS)])


def race_workloads(restride: str, workers: dict[str, Worker], threads: int) -> report.Groups:
    workloads = json.loads((HERE.parent / "workloads.json").read_text())
    sets = instruction_sets(restride)
    return {
        group: [race_case(c, workers, restride, threads, sets) for c in workloads[group][::every]]
        for group, every in EVERY.items()
    }


def race_chains(restride: str, pythons: list[str], threads: int) -> None:
    """A job's floor copies the mean of what it reads and writes."""
    sets = instruction_sets(restride)
    ours = {isa: Worker("restride", sys.executable, threads, True, isa) for isa in sets}
    peers = start(["NumPy", "PyTorch", "torch.compile", "XLA", "oneDNN"], pythons, threads, True)
    rows = {}
    for name, make in (IMAGE_JOBS | MODEL_JOBS | SMALL_JOBS).items():
        size, seconds = make().moved_bytes, race_job(name, ours | peers)
        copies = [only_case(bench(restride, threads, "", *copy_of(size))) for _ in range(ROUNDS)]
        floor = statistics.median(copy["floor_seconds"] for copy in copies)
        rows[name] = row_of(name, size, floor, seconds, sets)
    finish(ours)
    small = [rows.pop(name) for name in SMALL_JOBS]
    report.write_chains(list(rows.values()), small, finish(peers))


def finish(workers: dict[str, Worker]) -> dict[str, str]:
    for worker in workers.values():
        worker.process.communicate()
    return {who: worker.version for who, worker in workers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride", help="the command")
    parser.add_argument("pythons", nargs="*", help="interpreters that have peers installed")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", choices=["workloads", "chains", "jobs"])
    args = parser.parse_args()
    pythons = [*args.pythons, sys.executable]

    if args.only in (None, "chains"):
        race_chains(args.restride, pythons, args.threads)
    if args.only in (None, "workloads"):
        results = {}
        for threads in dict.fromkeys([args.threads, 1]):
            workers = start(list(WAYS), pythons, threads, warm=True)
            results[threads] = race_workloads(args.restride, workers, threads)
            versions = finish(workers)
        report.write_workloads(results, args.threads, versions)
    if args.only in (None, "jobs"):
        peers = ["NumPy", "PyTorch", "TensorFlow", "OpenCV", "SciPy"]
        workers = start(["restride"], [sys.executable], args.threads, warm=False)
        workers |= start(peers, pythons, args.threads, warm=False)
        jobs = {name: race_job(name, workers) for name in JOBS}
        report.write_jobs(jobs, finish(workers))


if __name__ == "__main__":
    main()
