"""What the ops on SciPy's and PyTorch's sparse tensors share."""

from collections.abc import Sequence

from ._convert import Convert
from ._core import Error
from ._types import Arguments


def index_call(
    op: str,
    shape: Sequence[int],
    arguments: Arguments,
    out: object,
    convert: Convert | None,
    copy: bool | None,
) -> tuple[str, Arguments]:
    """The op on a sparse tensor's indices, and its arguments, that do what a dense call would."""
    if op not in ("reshape", "rearrange"):
        raise Error(f"{op} does not take a sparse tensor; reshape and rearrange do")
    if out is not None or convert is not None:
        raise Error(f"{op} of a sparse tensor takes neither out nor convert")
    if copy is False:
        raise Error(f"{op} of a sparse tensor rewrites its indices, but copy is False")
    return f"sparse_{op}", (tuple(shape), *arguments, True)
