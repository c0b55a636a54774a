"""einops' back end for the stand-ins of `fuse`. einops finds it among its subclasses."""

from typing import Any

from einops._backends import AbstractBackend

from .. import _ops
from .._calls import NUMPY
from .._stand_ins import StandIn, refuse


class _Backend(AbstractBackend):
    framework_name = "restride"
    transpose: Any = staticmethod(_ops.permute)
    stack_on_zeroth_dimension: Any = staticmethod(_ops.stack)
    add_axis: Any = staticmethod(_ops.expand_dims)
    tile: Any = staticmethod(NUMPY["tile"])
    concat: Any = staticmethod(_ops.concatenate)
    reduce: Any = staticmethod(lambda *_: refuse("einops.reduce"))
    is_float_type: Any = reduce

    def is_appropriate_type(self, tensor: Any) -> bool:
        return isinstance(tensor, StandIn)
