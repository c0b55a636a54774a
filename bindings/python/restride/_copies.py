"""Copies that were returned where a view was asked for. As `out`, they swallow what is written."""

import weakref

from ._core import Buffer

WARNING = (
    "out is a copy that restride returned in place of a view, or a view of such a copy, so the "
    "array that it was made from stays unchanged"
)

# The addresses of those that went out through DLPack and still live. PyTorch's carry a mark.
spans: dict[int, range] = {}


def remember(copy: Buffer) -> None:
    spans[id(copy)] = copy.span
    weakref.finalize(copy, spans.pop, id(copy))


def holds(address: int) -> bool:
    return any(address in span for span in spans.copy().values())
