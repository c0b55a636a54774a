"""Finds PyTorch's OpenMP runtime, so that restride's kernels can run on its threads."""

import ctypes
import os
from pathlib import Path

import torch

_FORKED_WITHOUT_EXEC = 0x40  # Among the flags of a Linux process.


def _find_team_starter() -> int:
    """The address of GOMP_parallel, or 0. In a forked child, GNU's would wait for ever."""
    try:
        flags = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6])
        function = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (OSError, AttributeError):
        return 0
    return 0 if flags & _FORKED_WITHOUT_EXEC else ctypes.cast(function, ctypes.c_void_p).value or 0


def _forget() -> None:
    global start_team
    start_team = 0


start_team = _find_team_starter()
if start_team:
    os.register_at_fork(after_in_child=_forget)
