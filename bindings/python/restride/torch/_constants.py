"""What torch.compile works out once, as it traces. Importing this loads the compiler."""

import warnings
from typing import Any

import torch

from .._core import dry_run
from .._types import Shape
from . import _copies, _schemas, _shapes

# The compiler calls these on its own tensors, and does not read them.
warn_if_marked = torch.compiler.allow_in_graph(_copies.warn_if_marked)
rearrange_by_pytorch = torch.compiler.allow_in_graph(_shapes.rearrange_by_pytorch)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def dense_shape(op: str, *flat: Any) -> Shape:
    """The shape that a sparse op's new indices refer to."""
    arguments = _schemas.decode(op, flat)
    return dry_run(op, ("int64", 8), (0, len(arguments[0])), arguments, None)[2]
