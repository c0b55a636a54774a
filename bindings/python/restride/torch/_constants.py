"""What torch.compile works out once, as it traces. Importing this loads the compiler."""

from typing import Any

import torch

from .._core import dry_run
from .._types import Shape
from . import _schemas


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def dense_shape(op: str, *flat: Any) -> Shape:
    """The shape that a sparse op's new indices refer to."""
    arguments = _schemas.decode(op, flat)
    return dry_run(op, ("int64", 8), (0, len(arguments[0])), arguments, None)[2]
