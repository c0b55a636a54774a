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
    def __init__(self, who: str, python: str, threads: int, warm_heap: bool) -> None:
        settings = {"OMP_NUM_THREADS": str(threads), "KMP_BLOCKTIME": "5"}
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


def medians(rounds: list[dict[str, Any]]) -> dict[str, float]:
    return {who: statistics.median(r[who] for r in rounds) for who in rounds[0] if rounds[0][who]}


def race_case(case: dict[str, Any], workers: dict[str, Worker], command: list[str]) -> Row:
    """The contestants take turns, so that a busy minute on the machine slows them all."""
    for worker in workers.values():
        worker.ask(case)
    rounds = []
    for _ in range(ROUNDS):
        result = json.loads(subprocess.check_output([*command, case["name"], "--json"]))
        ours = result["groups"][0]["cases"][0]
        seconds = {"restride": ours["seconds"]} | {who: w.ask(None) for who, w in workers.items()}
        rounds.append({who: s and ours["floor_seconds"] / s for who, s in seconds.items()})
    row = Row(case["name"], ours["bytes"], medians(rounds))
    print(row.name, *(f"{who} {share:.0%}" for who, share in row.shares.items()), sep="  ")
    sys.stdout.flush()
    return row


def race_job(name: str, workers: dict[str, Worker]) -> dict[str, float]:
    for worker in workers.values():
        worker.ask(name)
    return medians([{who: w.ask(None) for who, w in workers.items()} for _ in range(ROUNDS)])


def race_workloads(restride: str, workers: dict[str, Worker], threads: int) -> report.Groups:
    workloads = json.loads((HERE.parent / "workloads.json").read_text())
    command = [*pinned(threads), restride, "bench", "--threads", str(threads)]
    return {
        group: [race_case(case, workers, command) for case in workloads[group][::every]]
        for group, every in EVERY.items()
    }


def race_models(restride: str, workers: dict[str, Worker], threads: int, words: str) -> None:
    """Prints a table. A job's floor copies the mean of what it reads and writes."""
    command = [*pinned(threads), restride, "bench", "copy", "--dtype", "uint8", "--json"]
    peers, shares = [who for who in workers if who != "restride"], []
    print(report.table(["job, ms", "restride", *peers, "times as fast", "% of the floor"], []))
    for name, make in (MODEL_JOBS | SMALL_JOBS).items():
        if words not in name:
            continue
        size = ["--shape", str(make().moved_bytes), "--threads", str(threads)]
        seconds = race_job(name, workers)
        copy = json.loads(subprocess.check_output([*command, *size]))["groups"][0]["cases"][0]
        ours, share = seconds.pop("restride"), ""
        if name in MODEL_JOBS:
            shares.append(copy["floor_seconds"] / ours)
            share = report.percent(shares[-1])
        others = [f"{1e3 * seconds[who]:.3g}" if who in seconds else "" for who in peers]
        cells = [name, f"{1e3 * ours:.3g}", *others, f"{min(seconds.values()) / ours:.2f}", share]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(
        f"\nGeometric mean: {report.percent(*shares)}% of the floor.",
        report.listed(finish(workers)),
    )


def finish(workers: dict[str, Worker]) -> dict[str, str]:
    for worker in workers.values():
        worker.process.communicate()
    return {who: worker.version for who, worker in workers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride", help="the command")
    parser.add_argument("pythons", nargs="*", help="interpreters that have peers installed")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", choices=["workloads", "jobs", "models"])
    parser.add_argument("--job", default="", help="with --only models: words of the jobs' names")
    args = parser.parse_args()
    pythons = [*args.pythons, sys.executable]

    if args.only == "models":
        names = ["restride", "NumPy", "PyTorch", "torch.compile", "XLA", "oneDNN"]
        workers = start(names, pythons, args.threads, warm=True)
        return race_models(args.restride, workers, args.threads, args.job)
    if args.only != "jobs":
        results = {}
        for threads in dict.fromkeys([args.threads, 1]):
            workers = start(list(WAYS), pythons, threads, warm=True)
            results[threads] = race_workloads(args.restride, workers, threads)
            versions = finish(workers)
        report.write_workloads(results, args.threads, versions)
    if args.only != "workloads":
        peers = ["NumPy", "PyTorch", "TensorFlow", "OpenCV", "SciPy"]
        workers = start(["restride"], [sys.executable], args.threads, warm=False)
        workers |= start(peers, pythons, args.threads, warm=False)
        jobs = {name: race_job(name, workers) for name in JOBS}
        report.write_jobs(jobs, finish(workers))


if __name__ == "__main__":
    main()
