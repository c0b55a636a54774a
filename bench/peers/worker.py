"""One contestant in a process of its own, so that the peers' thread pools never meet.

It prints its version, or null if it is not installed. Then it answers one JSON line with another:
a case or a job's name makes it get ready, and null makes it time its fastest way.
"""

import ctypes
import importlib
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from image_jobs import IMAGE_JOBS
from jobs import JOBS, Job
from layout import Layout, make_layout
from model_jobs import MODEL_JOBS, SMALL_JOBS
from ways import WAYS, onednn_library

MODULES = {"PyTorch": "torch", "torch.compile": "torch", "XLA": "jaxlib", "OpenCV": "cv2"}
SECONDS_PER_WAY = 0.1


def version(who: str) -> str | None:
    try:
        if who == "oneDNN":
            library = onednn_library()
            library.dnnl_version.restype = ctypes.POINTER(ctypes.c_int)
            return ".".join(map(str, library.dnnl_version()[:3]))
        module = importlib.import_module(MODULES.get(who, who.lower().replace(" ", "")))
    except (ImportError, OSError):
        return None
    return str(module.__version__)


def flat(result: Any) -> Any:
    if isinstance(result, tuple):  # Sparse indices, an array for each axis.
        result = np.stack(result, axis=1)
    if isinstance(result, list):
        return np.concatenate([flat(part) for part in result])
    if str(result.dtype) == "torch.bfloat16":
        result = result.float()
    array = np.asarray(result).ravel()
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def warm_up(way: Callable[[], Any]) -> None:
    """Aligned results make the heap grow for many calls, and fresh pages are slow."""
    for _ in range(16):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(5):
            way()
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss == before:
            return


def checked_ways(who: str, work: Job | Layout) -> list[Callable[[], Any]]:
    if isinstance(work, Job):
        ways, wanted, out = list(work.ways(who)), flat(work.expected), np.empty(0)
    else:
        ways, wanted, out = list(WAYS[who](work)), flat(work.view), work.out
    # A peer may skip a rounding, or multiply where it should divide.
    may_differ = who != "restride" and isinstance(work, Job) and work.read_bytes
    slack = 1 if wanted.dtype == np.int8 else 1e-5
    for way in ways:
        out.fill(0)
        result = way()
        found = flat(out if result is None else result)
        if not (
            np.allclose(found, wanted, 0, slack) if may_differ else np.array_equal(found, wanted)
        ):
            sys.exit(f"{who} gives a wrong result")
        if isinstance(work, Job):
            warm_up(way)
    return ways


def median_seconds(way: Callable[[], Any]) -> float:
    samples: list[float] = []
    while sum(samples) < SECONDS_PER_WAY or len(samples) < 2:
        start = time.perf_counter()
        way()
        samples.append(time.perf_counter() - start)
    return statistics.median_low(samples)


def serve(who: str) -> None:
    print(json.dumps(version(who)), flush=True)
    ways: list[Callable[[], Any]] = []
    for line in sys.stdin:
        task = json.loads(line)
        if task is not None:
            # Kept until the next task, since some peers hold bare pointers into it.
            work = (
                (JOBS | IMAGE_JOBS | MODEL_JOBS | SMALL_JOBS)[task]()
                if isinstance(task, str)
                else make_layout(task)
            )
            ways = checked_ways(who, work)
        seconds = None if task else min(map(median_seconds, ways), default=None)
        time.sleep(0.02)  # Its threads stop spinning before the next contestant starts.
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
