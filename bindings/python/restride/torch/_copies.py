"""PyTorch has no negative strides, so a flip is a copy. Its storage, which all its views share,
carries a mark that says so."""

import warnings
from contextlib import suppress

from torch import Tensor

from .._copies import WARNING

_MARK = "_restride_copy"


def marked(copy: Tensor) -> Tensor:
    with suppress(RuntimeError):  # The tensors of torch.func have no storage.
        setattr(copy.untyped_storage(), _MARK, True)
    return copy


def warn_if_marked(out: Tensor) -> None:
    try:
        storage = out.untyped_storage()
    except RuntimeError:
        return
    if hasattr(storage, _MARK):
        warnings.warn(WARNING, stacklevel=6)
