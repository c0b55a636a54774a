"""The core's account of how an op splits, permutes and merges axes."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _core
from ._types import Arguments


class Factor(NamedTuple):
    """A piece of the input's `from_axis` that becomes a piece of the output's `to_axis`."""

    size: int
    from_axis: int
    to_axis: int
    to_step: int
    name: str  # In the pattern, if the op has one.


class AxisMap(NamedTuple):
    to_rank: int
    factors: list[Factor]  # In the input's row-major order.

    @classmethod
    def of(cls, op: str, shape: Sequence[int], arguments: Arguments) -> "AxisMap":
        to_rank, factors = _core.axis_map(op, shape, arguments)
        return cls(to_rank, [Factor(*fields) for fields in factors])


def output_order(factors: Sequence[Factor]) -> list[int]:
    """The permutation that puts factors in the output's row-major order."""
    return sorted(
        range(len(factors)),
        key=lambda i: (factors[i].to_axis, -factors[i].to_step, -factors[i].size),
    )
