"""Copies that were returned where a view was asked for. As `out`, they swallow what is written."""

import sys
import warnings
import weakref

from ._core import Buffer

# The addresses of those that went out through DLPack and still live. PyTorch's carry a mark.
spans: dict[int, range] = {}


def remember(copy: Buffer) -> None:
    spans[id(copy)] = copy.span
    weakref.finalize(copy, spans.pop, id(copy))


def warn_if_remembered(out: Buffer) -> Buffer:
    if any(out.span.start in span for span in spans.copy().values()):
        warn()
    return out


def warn() -> None:
    level = 1  # The warning points at the first caller outside the package.
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("restride."):
        level += 1
    warnings.warn(
        "out is a copy that restride returned in place of a view, or a view of such a copy, so the "
        "array that it was made from stays unchanged",
        stacklevel=level,
    )
