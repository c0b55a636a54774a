"""What the ops on SciPy's and PyTorch's sparse tensors share."""

from typing import Any

from ._core import Error, ops
from ._types import Arguments, Op


def index_call(
    op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any
) -> tuple[str, Arguments]:
    """The op on a sparse tensor's indices, and its arguments, that do what a dense call would."""
    if f"sparse_{op}" not in ops or type(x) is list:
        raise Error(f"{op} does not take sparse tensors; reshape and rearrange take one")
    if out is not None or convert is not None:
        raise Error(f"{op} of a sparse tensor takes neither out nor convert")
    if copy is False:
        raise Error(f"{op} of a sparse tensor rewrites its indices, but copy is False")
    return f"sparse_{op}", (tuple(x.shape), *arguments, True)
